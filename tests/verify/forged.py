"""Writes captures by the documented format, for what no real run would leave behind."""

import json

import numpy as np
from xxhash import xxh64_hexdigest

from tests.support import write_tree


def three(values, fill):
    return [*values, *[fill] * (3 - len(values))]


class Forged:
    """A capture with one log. `records` may be changed before `write`."""

    def __init__(self, root):
        self.root = root
        self.records = [
            {"record": "run", "version": "0", "system": "linux", "started": 0, "data": True},
            {"record": "device", "id": 0, "name": "Old Card", "address_bits": 64},
        ]

    def store(self, data):
        name = f"{xxh64_hexdigest(data)}-{len(data)}"
        write_tree(self.root, {f"objects/{name}": data})
        return name

    def program(self, source=None, files=None, **fields):
        fields = {"step": "build", "options": "", "complete": True} | fields
        if source is not None:
            fields["source"] = self.store(source.encode())
        if files:
            fields["files"] = [{"path": path, "content": self.store(text.encode())} for path, text in files.items()]
        return self.store(json.dumps(fields).encode())

    def block(self, before, after):
        before, after = (np.asarray(each).tobytes() for each in (before, after))
        return {"size": len(before), "before": [self.store(before)], "after": [self.store(after)]}

    def launch(self, program, kernel, whole, local, *memory, arguments=None, route="original"):
        """`memory` has a pair of arrays for each block. By default each block is one buffer argument."""
        blocks = [self.block(*pair) for pair in memory]
        buffers = [{"kind": "buffer", "memory": n, "offset": 0, "size": b["size"]} for n, b in enumerate(blocks)]
        arguments, number, size = arguments or buffers, len(self.records), three(whole, 1)
        kinds = [{"kind": {"svm": "buffer", "null": "buffer"}.get(each["kind"], each["kind"])} for each in arguments]
        kind = {"id": number, "program": program, "device": 0, "kernel": kernel, "dimensions": len(whole)}
        totals = {"launches": 10, "routes": {route: 10}, "timed": 2, "nanoseconds": 6000, "lowest": size}
        totals |= {"highest": size, "ranges": [{"global": size, "launches": 10}]}
        sample = {"launch": 1, "global": size, "offset": [0, 0, 0], "route": route, "memory": blocks}
        self.records += [
            {"record": "kind", **kind, "local": local and three(local, 1), "parameters": kinds},
            {"record": "totals", "kind": number, **totals, "arguments": [{"constant": True} for _ in arguments]},
            {"record": "sample", "kind": number, **sample, "arguments": arguments},
        ]
        return self

    def write(self, name="1"):
        texts = [json.dumps(record).encode() for record in [*self.records, {"record": "end"}]]
        log = b"".join(b"%s %s\n" % (xxh64_hexdigest(text).encode(), text) for text in texts)
        return write_tree(self.root, {"clspec-capture": "clspec capture 1\n", f"runs/{name}.log": log})
