"""Random but well-formed C: the arithmetic, control flow and comments between the OpenCL calls."""

from collections.abc import Iterator, Sequence
from random import Random

NOUNS = [
    "gain", "bias", "weight", "level", "phase", "radius", "energy", "offset", "ratio", "slope", "depth",
    "flux", "mass", "drift", "noise", "scale", "spread", "margin", "decay", "pitch", "error", "delta",
    "floor", "peak", "width", "score", "shift", "trend", "load", "span",
]  # fmt: skip
_REMARKS = (
    "Keep the {0} within range before the {1} is applied.",
    "The {0} isn't normalized yet, so it can't be compared with the {1}.",
    "Second-order correction; the {0} dominates near the border {{see the calibration notes}}.",
    "TODO: fold the {0} into the {1} once the kernel takes both.",
    "Matches the reference implementation's {0} to one ulp.",
    'The "{0}" of older firmware is the {1} here.',
)
_MATH = ("fabs", "sin", "cos", "exp", "floor", "tanh")


class Filler:
    """Writes statements over float variables. The same text is valid OpenCL C, C and C++."""

    def __init__(self, random: Random) -> None:
        self._random = random

    def remark(self) -> str:
        return self._random.choice(_REMARKS).format(*self._random.sample(NOUNS, 2))

    def block(self, target: str, inputs: Sequence[str], calls: Sequence[str], most: int) -> str:
        """Up to `most` statements that update `target`, using the two-argument functions `calls`."""
        count = self._random.randint(max(1, most // 4), most)
        return "\n".join(self._statements(target, [target, *inputs], calls, count, 0))

    def _statements(self, target: str, scope: list[str], calls: Sequence[str], count: int, depth: int) -> Iterator[str]:
        for _ in range(count):
            kind = self._random.random()
            value = self._expression(scope, calls, 2)
            if kind < 0.12:
                yield self._random.choice(("// {}", "/* {} */")).format(self.remark())
            if kind < 0.45:
                name = self._random.choice(NOUNS) + str(len(scope))
                yield f"const float {name} = {value};"
                scope = [*scope, name]
            elif kind < 0.75 or depth == 2:
                yield f"{target} {self._random.choice(('=', '+=', '-=', '*='))} {value};"
            else:
                yield from self._compound(target, scope, calls, depth)

    def _compound(self, target: str, scope: list[str], calls: Sequence[str], depth: int) -> Iterator[str]:
        def body() -> Iterator[str]:
            count = self._random.randint(1, 4)
            return (f"    {line}" for line in self._statements(target, scope, calls, count, depth + 1))

        if self._random.random() < 0.35:
            index = "pq"[depth]
            yield f"for (int {index} = 0; {index} < {self._random.randint(2, 9)}; {index}++) {{"
        else:
            yield f"if ({self._random.choice(scope)} {self._random.choice('<>')} {self._number()}) {{"
            if self._random.random() < 0.4:
                yield from body()
                yield "} else {"
        yield from body()
        yield "}"
        if not depth:
            yield ""

    def _expression(self, scope: Sequence[str], calls: Sequence[str], depth: int) -> str:
        kind = self._random.random()
        if not depth:
            return self._random.choice(scope[-6:]) if kind < 0.7 else self._number()
        left, right = (self._expression(scope, calls, self._random.randrange(depth)) for _ in range(2))
        if kind < 0.12:
            return f"{self._random.choice(_MATH)}({left}) * {right}"
        if kind < 0.3:
            return f"{self._random.choice([*calls, 'fmin', 'fmax'])}({left}, {right})"
        if kind < 0.4:
            return f"({left} + {right}) / {self._number()}"
        return f"{left} {self._random.choice('+-*')} {right}"

    def _number(self) -> str:
        return f"{self._random.uniform(0.1, 9):.{self._random.randint(1, 4)}f}f"
