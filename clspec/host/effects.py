"""Which library calls may change their operands, known by name."""

import re

from clspec.host.nodes import Type
from clspec.host.symbols import Function

API = re.compile(r"cl[A-Z]\w+")
READS_ONLY = re.compile(
    r"[A-Z_0-9]+|\w*(?:print|Log|assert|[eE]rror|[wW]arn|[dD]ebug|[tT]race|[fF]atal)\w*|(?:\w*_|sys)?log\w*"
    r"|free|f?puts|fopen|f?write|ato[ilf]|c?end|size|find|count|at|accumulate|format|to_string|min|max"
    r"|str(?:len|n?cmp|str|r?chr|to\w+)|memcmp|sto[uilfd]+|setArg|set_args?|delete|sizeof|if|while|switch|return|for"
    r"|cl(?!Get|EnqueueRead)[A-Z]\w+|cbegin|NDRange|info|Local|enqueue(?!Read)\w+|run|args"
)
QUERY = re.compile(r"get(?:WorkGroup|SubGroup|Build|Profiling|Image|Arg)?Info")  # of the C++ bindings
# As a statement, a macro from a header that is not scanned may assign its arguments, unless it only checks or reports.
ASSIGNING_MACRO = re.compile(
    r"(?!\w*(?:CHECK|ASSERT|EXPECT|REQUIRE|VERIFY|TEST|ERR|WARN|LOG|PRINT|TRACE|DEBUG|INFO|UNUSED|CALL))[A-Z][A-Z_0-9]+"
)
PARSER = re.compile(r"\w*(?:parse|[gG]et[oO]pt|[gG]et[nN]ext[oO]pt)\w*")  # It calls handlers and sets variables.
# They fill whatever they are given with bytes from outside.
BYTE_READERS = {"fread", "fread_s", "read", "pread", "recv", "recvfrom", "ReadFile"}
MUTATORS = {
    *("push_back", "emplace_back", "push_front", "emplace_front", "pop_back", "pop_front", "append", "extend"),
    *("emplace", "insert", "try_emplace", "insert_or_assign", "reset", "resize", "clear", "fill", "assign", "swap"),
    *("erase", "remove", "pop", "update", "setdefault", "sort", "reverse", "replace"),
    *("add", "discard", "appendleft", "extendleft", "popleft", "popitem", "rotate", "merge", "splice", "push"),
    *("store", "exchange", "fetch_add", "fetch_sub", "fetch_and", "fetch_or", "fetch_xor"),
}
# The functions of Python's libraries that change their first argument. The others are taken to change nothing.
CHANGERS = {"heappush", "heappop", "heapify", "shuffle", "insort", "copyto", "setitem", "setattr", "delattr", "vars"}


def may_fill(function: Function, parameter: Type) -> bool:
    """Whether it can write a struct through the parameter, and name neither its class nor a member."""
    if not parameter.form or parameter.const:
        return False
    is_bytes = parameter.form == "*" and parameter.name in ("void", "char", "uint8_t")
    return is_bytes or any(one.name == parameter.name for one in function.template)
