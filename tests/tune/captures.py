"""Captures of one launch, written without running anything."""

import numpy as np

from tests.verify.forged import Forged


def buffer(block, size):
    return {"kind": "buffer", "memory": block, "offset": 0, "size": size}


def integer(value):
    return {"kind": "value", "value": np.int32(value).tobytes().hex()}


def _value(argument):
    return {"value": argument["value"], "size": 4} if "value" in argument else {}


def forge(root, source, kernel, whole, local, blocks, arguments, varying=(), identity="0123456789abcdef", **totals):
    """`blocks` are lists of floats. Every argument is constant but those in `varying`."""
    capture, arrays = Forged(root), [np.float32(block) for block in blocks]
    program = capture.program(source, identity=identity)
    capture.launch(program, kernel, whole, local, *zip(arrays, arrays, strict=True), arguments=arguments)
    kind, own_totals, _ = capture.records[-3:]
    kind["uneven"] = bool(local) and any(extent % size for extent, size in zip(whole, local, strict=True))
    own_totals |= totals
    own_totals["arguments"] = [
        {"constant": False} if number in varying else {"constant": True} | _value(each)
        for number, each in enumerate(arguments)
    ]
    return capture.write()
