"""Writes random C host programs whose sizes pass through branches, loops, pointers, members and globals."""

from tests.host.generators.choices import KERNELS, Choices

STUB = r"""
#include <stdio.h>
#include <stdlib.h>
#ifdef __cplusplus
#include <utility>
#include <vector>
#endif
typedef const char *cl_kernel;
static int fuel;
int input(void) { if (--fuel < 0) exit(0); return rand() % 4; }
cl_kernel clCreateKernel(void *program, const char *name, int *status) { return name; }
int log_launch(int line, cl_kernel k, unsigned rank, const size_t *local) {
    if (--fuel < 0) exit(0);
    printf("%d %s %zu %zu\n", line, k ? k : "-", local[0], rank > 1 ? local[1] : 1);
    return 0;
}
#define clEnqueueNDRangeKernel(q, k, d, o, g, l, n, w, e) log_launch(__LINE__, k, d, l)
#define main program_main
#include SOURCE
#undef main
int main(int argc, char **argv) { srand(atoi(argv[1])); fuel = 400; program_main(); }
"""

HEAD = """typedef struct { cl_kernel k; size_t n; size_t tile[2]; } Job;
size_t g0 = 64, g1 = 96, gt[2] = {8, 4}; const size_t table[4] = {32, 128, 517, 1024};
cl_kernel gk; Job gj;
"""


class Generator(Choices):
    head = HEAD
    counter = 0

    def place(self):
        return self.pick(
            "x", "y", "n", "x", "y", "l[0]", "l[1]", "g0", "g1", "gt[1]", "j->n", "gj.n", "j->tile[0]", "*out"
        )

    def size(self):
        return self.pick(
            *self.sizes(),
            lambda: f"({self.test()} ? {self.size()} : {self.size()})",
            lambda: f"table[{self.pick('mode', '1', 'input()')}]",
        )

    def kernel(self):
        return self.pick(self.made, self.made, "k", "k", "gk", "j->k")

    def made(self):
        return f'clCreateKernel(0, "{self.random.choice(KERNELS)}", 0)'

    def test(self):
        return self.pick(
            *[self.comparison] * 4,
            lambda: f"({self.test()} {self.pick('&&', '||')} !({self.test()}))",
        )

    def block(self, depth, in_loop):
        return "{\n" + "".join(self.statement(depth + 1, in_loop) for _ in range(self.random.randint(1, 3))) + "}\n"

    def launch(self):
        rank, local = self.pick((1, "&x"), (1, "&y"), (1, "&n"), (2, "l"), (1, "&g0"), (2, "gt"), (1, "&j->n"))
        return f"clEnqueueNDRangeKernel(0, {self.kernel()}, {rank}, 0, 0, {local}, 0, 0, 0);\n"

    def call(self):
        if not self.functions:
            return self.launch()
        arguments = [self.kernel(), self.pick(self.constant, "x", "y", "n"), self.pick("mode", "0", "2", "input()")]
        arguments += [self.pick("j", "&mine", "&gj"), self.pick("&x", "&y", "l", "&spare", "&spare")]
        call = f"f{self.random.randrange(self.functions)}({', '.join(arguments)});\n"
        return self.pick("", "", "spare = ", "result = ") + call + self.pick("", "y = result;\n")

    def aliasing(self):
        return self.pick(
            lambda: f"{self.pick('mine', 'gj', '*j')} = {self.pick('mine', 'gj', '*j')};\n",
            lambda: f"j = {self.test()} ? j : {self.pick('&gj', '&mine')};\n",
            lambda: f"out = {self.test()} ? {self.pick('&x', 'l', '&g0', '&gj.n', 'gt')} : out;\n",
            lambda: f"{self.pick('l', 'gt', 'j->tile')}[{self.pick('mode', 'input()')} & 1] = {self.size()};\n",
            lambda: f"{self.place()} {self.pick('*= 2', '>>= 1', '+= 32')};\n",
        )

    def loop(self, depth):
        self.counter += 1
        name = f"i{self.counter}"
        head = self.pick(
            f"for (int {name} = 0; {name} < 3; {name}++) ",
            "while (input()) ",
            f"for (int {name} = 0; {name} < mode; {name}++) ",
            "for (x = 64; x <= 256 && input() < 9; x *= 2) ",
        )
        return head + self.block(depth, True)

    def statement(self, depth, in_loop):
        simple = [
            lambda: f"{self.place()} = {self.size()};\n",
            lambda: f"{self.pick('x', 'y', 'l[0]')} = {self.size()};\n",
            lambda: f"{self.pick('k', 'k', 'gk', 'j->k')} = {self.kernel()};\n",
            self.launch,
            self.launch,
            self.aliasing,
            self.call,
            lambda: f"if ({self.test()}) {self.pick(*['break;', 'continue;'] * in_loop, 'return x;', 'goto end;')}\n",
        ]
        return self.pick(*simple, *(self.nested(depth, in_loop) if depth < 2 else ()))

    def nested(self, depth, in_loop):
        return [
            lambda: f"if ({self.test()}) {self.block(depth, in_loop)}",
            lambda: f"if ({self.test()}) {self.block(depth, in_loop)} else {self.block(depth, in_loop)}",
            lambda: self.loop(depth),
            lambda: (
                f"switch (mode) {{ case 0: {self.block(depth, in_loop)}{self.pick('', 'break;')} "
                f"default: {self.block(depth, in_loop)} break; case 2: {self.block(depth, in_loop)} }}\n"
            ),
        ]

    def locals(self):
        return (
            f"size_t x = {self.constant()}, y = 48, l[2] = {{16, 4}}, spare = 1, result = 24;\n"
            f"Job mine; mine.k = {self.made()}; mine.n = 40; mine.tile[0] = mine.tile[1] = 4;\n"
        )

    def program(self):
        text = self.head
        for number in range(self.random.randint(1, 3)):
            text += f"size_t f{number}(cl_kernel k, size_t n, int mode, Job *j, size_t *out) {{\n"
            text += self.locals() + "".join(self.statement(0, False) for _ in range(self.random.randint(2, 5)))
            text += f"end: {self.launch()}return y;\n}}\n"
            self.functions += 1
        text += f"int main(void) {{\nsize_t out = 56; Job job; job.k = gj.k = gk = {self.made()};\n"
        text += "job.n = 72; gj.n = 80; job.tile[0] = gj.tile[0] = job.tile[1] = gj.tile[1] = 12;\n"
        for _ in range(2):
            mode = self.pick("input()", "1")
            text += (
                f"f{self.functions - 1}({self.made()}, {self.constant()}, {mode}, {self.pick('&job', '&gj')}, &out);\n"
            )
        return text + "return 0;\n}\n"
