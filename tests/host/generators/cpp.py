"""Adds references, classes, containers, lambdas and exceptions to the random C programs."""

from tests.host.generators import c

HEAD = """class Stage {
    cl_kernel k_; size_t n_; std::vector<size_t> tile_{4, 2};
public:
    Stage(cl_kernel k, size_t n = 36) : k_(k), n_(n) {}
    size_t &size() { return n_; }
    size_t get() const { return n_; }
    Stage &widen(size_t n) { tile_.at(0) = n; return *this; }
    void run() { clEnqueueNDRangeKernel(0, k_, 1, 0, 0, &n_, 0, 0, 0); }
    void run2() { clEnqueueNDRangeKernel(0, k_, 2, 0, 0, tile_.data(), 0, 0, 0); }
};
Stage &shared() { static Stage one(clCreateKernel(0, "d", 0)); return one; }
void set(size_t &to, size_t n) { to = n; }
void risky() { if (input() == 1) throw 1; }
"""


class Generator(c.Generator):
    head = c.Generator.head + HEAD

    def place(self):
        return self.pick(
            super().place, super().place, lambda: self.pick("r", "v[0]", "v.back()", "s.size()", "t.second")
        )

    def sizes(self):
        return [*super().sizes(), "s.get()", "shared().get()"]

    def locals(self):
        return super().locals() + (
            f"size_t &r = {self.pick('x', 'l[1]', 'mine.n', 'g1')}; std::vector<size_t> v{{20, 2}};\n"
            f"Stage s({self.made()}, {self.constant()}); std::pair<size_t, size_t> t{{28, 44}};\n"
        )

    def aliasing(self):
        stage = self.pick("s", "s", "shared()")
        return self.pick(
            *[super().aliasing] * 3,
            f"{stage}.{self.pick('run', 'run2')}();\n",
            f"clEnqueueNDRangeKernel(0, k, 2, 0, 0, {self.pick('v.data()', '&v[0]', '&v.front()')}, 0, 0, 0);\n",
            lambda: f"{stage}.widen({self.size()}){self.pick('', '.run2()')};\n",
            lambda: f"{self.pick('set', 'std::swap')}({self.place()}, {self.place()});\n",
            lambda: f"for (auto {self.pick('', '&')}e : {self.pick('v', 'l')}) e = {self.size()};\n",
            lambda: f"{{ auto {self.pick('', '&')}[a, b] = t; b = {self.size()}; y = a; }}\n",
            lambda: (
                f"{{ auto f = [{self.pick('&', '&, x', '&, x = y')}]() mutable {{ x = {self.size()}; y = x; }};\n"
                f"x = {self.constant()}; f(); }}\n"
            ),
        )

    def nested(self, depth, in_loop):
        def block():
            return self.block(depth, in_loop)

        return [
            *super().nested(depth, in_loop),
            lambda: f"try {{ {block()} risky(); {block()} }} catch (int) {block()}",
        ]
