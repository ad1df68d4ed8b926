"""The macro expander agrees with clang's preprocessor."""

import random

import pytest

from clspec.ctext.constant import evaluate
from clspec.ctext.lex import tokenize
from clspec.ctext.macros import expand, parse_macro, variants
from tests.support import need, run

CASES = [
    (["A B", "B A"], "A B"),
    (["F(x) x F", "G F(1)(2)"], "G F(G)"),
    (["CAT(a, b) a##b", "X(a, b) CAT(a, b)", "N 4"], "CAT(f, N) X(f, N) CAT(, N) CAT(f, ) CAT(,)"),
    (["S(x) #x", "Q(x) S(x)", "N 4"], 'S(N) Q(N) S("a\\n") S()'),
    (["V(a, ...) f(a, __VA_ARGS__)", "W(a, rest...) g(a, ##rest)"], "V(1, 2, (3, 4)) W(1) W(1, 2)"),
    (["F(x) [x]", "G F", "H(f) f(1)"], "G(1) G H(F) H(G) F (F(2))"),
    (["F(a) a * G", "G(a) F(a)"], "F(2)(9)"),
    (["E()", "D(m) m E()", "R(x) x", "ONE() 1"], "D(ONE)() R(D(ONE)())"),
    (["P(a, b, c) a ## b ## c"], "P(1, 2, 3) P(, 4, 5) P(6, , 7) P(, , 8)"),
    (["O(a, ...) f(a __VA_OPT__(, x) __VA_ARGS__)"], "O(1) O(1, 2)"),
]


def ours(definitions, text):
    macros = {macro.name: macro for macro in map(parse_macro, definitions)}
    return "".join(expand(tokenize(text), macros.get)).replace(" ", "")


def clangs(cases, directory):
    lines = []
    for definitions, text in cases:
        undone = [f"#undef {parse_macro(definition).name}" for definition in definitions]
        lines += [*(f"#define {definition}" for definition in definitions), text + " @", *undone]
    (directory / "cases.c").write_text("\n".join(lines))
    output = run([need("clang-19", "clang"), "-E", "-P", "-w", directory / "cases.c"]).stdout
    return "".join(output.split()).split("@")[:-1]


def test_the_hard_cases_of_the_standard(tmp_path):
    assert [ours(*case) for case in CASES] == clangs(CASES, tmp_path)


def random_text(chooser, words, depth):
    parts = []
    for _ in range(chooser.randint(0, 3)):
        kind = chooser.random()
        if kind < 0.35 and depth:
            name = chooser.choice(["F", "G", "CAT"])
            parts.append(
                f"{name}({random_text(chooser, words, depth - 1)} x, y {random_text(chooser, words, depth - 1)})"
            )
        else:
            parts.append(chooser.choice(words))
    return " ".join(parts)


def test_random_macros(tmp_path):
    chooser, words = random.Random(1), ["A", "B", "xy", "F", "G", "1", "+"]
    cases = []
    for _ in range(400):
        definitions = [f"{name} {random_text(chooser, words, 1)}" for name in ("A", "B", "xy")]
        definitions += [f"{name}(p, q) {random_text(chooser, [*words, 'p', 'q', '#p'], 1)}" for name in "FG"]
        cases.append(([*definitions, "CAT(p, q) p ## q"], random_text(chooser, words, 2)))
    for case, expected in zip(cases, clangs(cases, tmp_path), strict=True):
        assert ours(*case) == expected, case


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0x10u * 010", 128),
        ("(1 << 4) + -7 / 2 - -7 % 2", 14),
        ("1 > 2 ? 3 : !0 + ~0", 0),
        ("1 / 0", None),
        ("1 << -1", None),
        ("n + 1", None),
        ("1.5", None),
        ("1 +", None),
        ("1); int x = (2", None),
        ("(" * 5000 + "1 + 1" + ")" * 5000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_constant_expressions(text, value):
    assert evaluate(text) == value


def test_only_macros_that_can_change_a_head_give_variants():
    texts = {"T": ["int", "float"], "N": ["1", "2"], "END": ["}", "; }"]}

    def expansions(code):
        found = variants(tokenize(code), lambda name: [parse_macro(f"{name} {body}") for body in texts.get(name, ())])
        return [" ".join(variant.tokens) for variant in found]

    assert expansions("void f(T a) { T b; }") == ["void f ( T a ) { T b ; }"]
    assert len(expansions("__attribute__((reqd_work_group_size(N, 1, 1))) void f(T a) {}")) == 2
    assert len(expansions("void f(void) { END void g(void) {}")) == 2
