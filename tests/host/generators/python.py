"""Writes random pyopencl programs whose sizes pass through lists, dictionaries, objects and exceptions."""

from tests.host.generators.choices import KERNELS, Choices

HEAD = """TABLE = (32, 128, 517, 1024)
G, T, O = 64, [8, 4], {"p": 24}
class Job:
    def __init__(self, k, n):
        self.k, self.n, self.tile = k, n, [4, 4]
    def get(self):
        return self.n
    def set(self, n):
        self.n = n
    def run(self):
        self.k(queue, (4096,), (self.n,))
J = Job(prg.a, 80)
"""
PLACES = 'x y n x l[0] l[1] l[-1] G T[0] j.n J.n mine.n j.tile[0] out[0] d["p"] d["q"] O["p"]'.split()


class Generator(Choices):
    def place(self):
        return self.pick(*PLACES)

    def size(self):
        return self.pick(
            *self.sizes(),
            "j.get()",
            lambda: f"({self.size()} if {self.test()} else {self.size()})",
            lambda: f"TABLE[{self.pick('mode', '1', 'input()')}]",
            lambda: f"min({self.size()}, {self.constant()})",
            lambda: f"d.get('r', {self.constant()})",
            lambda: f"({self.place()} or {self.constant()})",
        )

    def made(self):
        return "prg." + self.random.choice(KERNELS)

    def kernel(self):
        return self.pick(self.made, self.made, "k", "k", "j.k")

    def test(self):
        return self.pick(
            *[self.comparison] * 4,
            "mode in (0, 2)",
            "'r' in d",
            lambda: f"({self.test()} {self.pick('and', 'or')} not ({self.test()}))",
        )

    def launch(self):
        if self.random.randrange(2):
            return f"{self.kernel()}(queue, (4096,), ({self.size()},))"
        return f"{self.kernel()}(queue, (64, 64), {self.pick('l', 'tuple(l)', 'T', 'j.tile', '(x, y)')})"

    def call(self):
        if not self.functions:
            return self.launch()
        first = [self.kernel(), self.pick(self.constant, "x", "y", "n"), self.pick("mode", "0", "2", "input()")]
        job, out = self.pick("j", "mine", "J"), self.pick("l", "[1]", "out")
        last = self.pick([job, out], [job, out], [f"out={out}", f"j={job}"])
        return self.pick("", "", "y = ") + f"f{self.random.randrange(self.functions)}({', '.join(first + last)})"

    def aliasing(self):
        return self.pick(
            *("x, y = y, x", "l = list(j.tile)", "j.tile = l", "j.run()", "risky()"),
            lambda: f"j = j if {self.test()} else {self.pick('J', 'mine')}",
            lambda: f"out = {self.pick('l', 'T', 'j.tile')}",
            lambda: f"{self.place()} {self.pick('*= 2', '+= 32')}",
            lambda: self.pick("j.set(%s)", "d['r'] = %s", "l = [%s, 2]", "d.update(p=%s)") % self.size(),
            lambda: f"mine = Job({self.made()}, {self.size()})",
        )

    def block(self, depth, in_loop):
        statements = (self.statement(depth + 1, in_loop) for _ in range(self.random.randint(1, 3)))
        return "".join(f"\n    {line}" for statement in statements for line in statement.split("\n"))

    def statement(self, depth, in_loop):
        def block():
            return self.block(depth, in_loop)

        simple = [
            *(self.launch, self.launch, self.call, self.aliasing),
            lambda: f"{self.place()} = {self.size()}",
            lambda: f"{self.pick('x', 'y', 'l[0]')} = {self.size()}",
            lambda: f"{self.pick('k', 'k', 'j.k')} = {self.kernel()}",
            lambda: f"if {self.test()}: {self.pick(*['break', 'continue'] * in_loop, 'return x')}",
        ]
        loops = ["for _ in range(3):", "while input():", "for _ in range(mode):", "for x in TABLE[:2]:"]
        nested = [
            lambda: f"if {self.test()}:{block()}",
            lambda: f"if {self.test()}:{block()}\nelse:{block()}",
            lambda: self.pick(*loops) + self.block(depth, True),
            lambda: f"try:{block()}\n    risky(){block()}\n{self.pick('except ValueError:', 'finally:')}{block()}",
        ]
        return self.pick(*simple, *(nested if depth < 2 else ()))

    def program(self):
        text = HEAD
        for number in range(self.random.randint(1, 3)):
            text += f"def f{number}(k, n, mode, j, out):\n    global G\n    mine = Job({self.made()}, 40)\n"
            text += f"    x, y, l, d = {self.constant()}, 48, [16, 4], {{'p': 20, 'q': 28}}"
            text += f"{self.block(-1, False)}{self.block(-1, False)}\n    {self.launch()}\n    return y\n"
            self.functions += 1
        text += "def main():\n    job = Job(prg.b, 72)\n"
        for _ in range(2):
            arguments = self.made(), self.constant(), self.pick("input()", "1"), self.pick("job", "J"), "[56]"
            text += f"    f{self.functions - 1}({', '.join(arguments)})\n"
        return text + "main()\n"
