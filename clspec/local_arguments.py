"""The sizes that captures and launch sites give `__local` arguments.

At a launch site only a constant counts that the launching function itself gives that kernel, such as
`clSetKernelArg(k, 2, 256 * sizeof(float), NULL)`. The host analysis does not follow arguments.
"""

import re
from collections import defaultdict
from functools import cache, cached_property

from clspec.ctext import cxx, lex
from clspec.ctext.constant import evaluate
from clspec.ctext.macros import ExpansionLimit, Macro, expand, parse_macro
from clspec.ctext.scalars import host_size
from clspec.model import Entry, Launch, Plan, Recorded, Size

_KERNEL = r"\s*([^,;()]+?)\s*"
_LAUNCH = re.compile(rf"clEnqueueNDRangeKernel\s*\([^,;]+,{_KERNEL},|enqueueNDRangeKernel\s*\({_KERNEL},")
_NO_VALUE = re.compile(r"(.+),\s*(?:NULL|nullptr|0)\s*|\s*cl::(?:Local|__local)\s*(\(.+\))\s*", re.S)
_SIZEOF = re.compile(r"sizeof \( ([\w ]+?) \)")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.M)


def _rest_of_call(code: str, start: int) -> str:
    depth = 1
    for match in re.compile(r"[();]").finditer(code, start):
        if not (depth := depth + (match[0] == "(") - (match[0] == ")")) or match[0] == ";":
            return code[start : match.start()]
    return ""


class LocalArguments:
    def __init__(self, plan: Plan) -> None:
        self._files = plan.files
        self._runs: dict[tuple[str, Size | None], list[Recorded]] = defaultdict(list)
        for run in plan.recorded:
            self._runs[run.kernel, run.size].append(run)
        self._kernels: dict[tuple[str, int], int] = defaultdict(int)  # how many reach each site
        for launch in plan.launches:
            self._kernels[launch.where.file, launch.where.line] += 1
        self._text = cache(lambda name: lex.unix_lines(lex.read_text(self._files[name].path)))
        self._code = cache(lambda name: cxx.masked(self._text(name)))
        self._at_site = cache(self._read_site)

    def at(self, entry: Entry, size: Size | None) -> dict[int, int]:
        """The most bytes that any launch at this size gives each, by its number."""
        runs = (run.local_bytes for run in self._runs[entry.kernel.name, size] if run.reaches(entry.kernel))
        sites = (self._at_site(*x.where[:2]) for x in entry.launches if self._counts(x, size))
        return dict(sorted(pair for pairs in (*runs, *sites) for pair in pairs))

    def _counts(self, launch: Launch, size: Size | None) -> bool:
        file, line = launch.where[:2]
        is_read = file in self._files and self._files[file].kind != "python" and self._kernels[file, line] == 1
        return is_read and any(shape.size == size for shape in launch.shapes)

    @cached_property
    def _headers(self) -> list[str]:
        return [name for name, file in self._files.items() if file.kind == "header"]

    def _macro(self, file: str, name: str) -> Macro | None:
        """The one definition in the file, or else in all headers."""
        for names in ([file], self._headers):
            codes = (self._code(each) for each in names if name in self._text(each))
            if bodies := {match[2].rstrip() for code in codes for match in _DEFINE.finditer(code) if match[1] == name}:
                return parse_macro(name + bodies.pop()) if len(bodies) == 1 else None
        return None

    def _bytes(self, file: str, rest: str) -> int | None:
        """`rest` is what follows the argument's number in the call."""
        if not (match := _NO_VALUE.fullmatch(rest)):
            return None
        try:
            tokens = expand(lex.tokenize(match[1] or match[2]), lambda n: self._macro(file, n) if n.isupper() else None)
        except ExpansionLimit:
            return None
        return evaluate(_SIZEOF.sub(lambda size: str(host_size(size[1]) or "unknown"), " ".join(tokens)))

    def _read_site(self, file: str, line: int) -> tuple[tuple[int, int], ...]:
        code = self._code(file)
        start = sum(len(each) + 1 for each in self._text(file).split("\n", line)[: line - 1])
        launch = _LAUNCH.search(code, start)
        if not launch or "\n" in code[start : launch.start()]:
            return ()
        kernel = rf"(?<![\w.>]){re.escape(launch[1] or launch[2])}"
        setting = re.compile(rf"(?:clSetKernelArg\s*\(\s*{kernel}\s*,|{kernel}\s*\.\s*setArg\s*\()\s*(\d+)\s*,")
        # From the start of the function, or from where the variable last got another kernel.
        first = code.rfind("\n}", 0, start) + 1
        first = max([first, *(each.end() for each in re.compile(rf"{kernel}\s*=(?!=)").finditer(code, first, start))])
        sizes: dict[int, set[int | None]] = defaultdict(set)
        for match in setting.finditer(code, first, launch.start()):
            sizes[int(match[1])].add(self._bytes(file, _rest_of_call(code, match.end())))
        return tuple((number, size) for number, (size, *others) in sizes.items() if size and not others)
