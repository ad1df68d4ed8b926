"""Which library calls may change their operands, known by name."""

import re

READS_ONLY = re.compile(
    r"[A-Z_0-9]+|\w*(?:print|[lL]og|assert|[eE]rror|[wW]arn|[dD]ebug|[tT]race|[fF]atal)\w*|free|f?puts|fopen|fwrite|ato[ilf]"
    r"|str(?:len|n?cmp|str|r?chr|to\w+)|memcmp|sto[uilfd]+|setArg|set_args?|delete|sizeof|if|while|switch|return|for"
    r"|cl(?!Get|EnqueueRead)[A-Z]\w+|min|max|c?begin|c?end|size|find|count|at|accumulate|format|to_string|NDRange|info|Local|enqueueNDRangeKernel|enqueueTask"
)
MUTATORS = {
    *("push_back", "emplace_back", "push_front", "emplace_front", "pop_back", "pop_front", "append", "extend"),
    *("emplace", "insert", "try_emplace", "insert_or_assign", "reset", "resize", "clear", "fill", "assign", "swap"),
    *("erase", "remove", "pop", "update", "setdefault", "sort", "reverse", "replace"),
}
