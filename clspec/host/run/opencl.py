"""The OpenCL calls that make and launch kernels, in the C API, the C++ bindings, Boost.Compute and pyopencl."""

import re
from collections.abc import Mapping, Sequence

from clspec.host.arithmetic import compute
from clspec.host.effects import API
from clspec.host.form import At, Node, Type
from clspec.host.run.expressions import Argument
from clspec.host.run.library import Library
from clspec.host.run.objects import LAUNCH_ARGUMENTS
from clspec.host.run.store import Allocated, Launched
from clspec.host.values import (
    COUNT,
    LIST,
    NO_WANTS,
    NULL,
    ONE,
    UNSET,
    ZERO,
    Const,
    External,
    Handle,
    Op,
    Record,
    Ref,
    Status,
    Unknown,
    Value,
    leaves,
    sequence,
)

ALLOC_HOST_PTR = 16
_CONSTANTS = {
    "CL_SUCCESS": 0,
    "CL_FALSE": 0,
    "nullopt": 0,
    "CL_TRUE": 1,
    **{
        prefix + name: 1 << bit
        for prefix in ("CL_MEM_", "pyopencl.mem_flags.")
        for bit, name in enumerate("READ_WRITE WRITE_ONLY READ_ONLY USE_HOST_PTR ALLOC_HOST_PTR COPY_HOST_PTR".split())
    },
}
_KERNEL, _SIZES = Type("cl_kernel"), Type("size_t", form="*")
_KERNEL_GETTER = re.compile(r"(?i)(_*(get|create|make|find|load|build|lookup)\w*)?kernel(_?by_?name)?|getattr")
Extents = tuple[Value, Sequence[Value]]  # the number of dimensions, and the size in each


class OpenCL(Library):
    def external(self, name: str, at: At | None, bound: Sequence[Value]) -> Value:
        if name in _CONSTANTS:
            return Const(_CONSTANTS[name])
        return self.allocate(sequence([], LIST)) if name == "NullRange" else External(name, at, bound)

    def _pointed(self, pointer: Value) -> list[Value]:
        """The sizes in an array, or in a struct that stands for one."""
        if type(pointer) is Ref and not self.frame.unit.is_python and pointer.path[-1:] != (0,):
            for place in (pointer, Ref(pointer.cell, pointer.path[:-1]))[: 1 + bool(pointer.path)]:
                kind = self.kind_at(place)
                members = list(kind.definition.fields) if kind and kind.definition else []
                while members and place is not pointer and members[0].name != pointer.path[-1]:
                    del members[0]
                if members and not members[0].type.form:
                    return [*(self.read(self.step(place, member.field)) for member in members[:3]), UNSET, UNSET][:3]
        return [self.read(self.target(pointer, Const(index))) for index in range(3)]

    def _range(self, value: Value) -> Extents:
        """Of an NDRange or a tuple. One with no items is null."""
        if self.frame.unit.is_python:
            count, sizes = self.count(value), self._pointed(value)
        else:
            count, sizes = self.part(value, COUNT), [self.part(value, index) for index in range(3)]
        return count, [Op("unless empty", (count, sizes[0])), *sizes[1:]]

    def _launch(self, node: Node, kernel: Value, rank: Value, local: Sequence[Value], whole: Sequence[Value]) -> Value:
        dropped = node[6] and not self.frame.unit.is_python
        self.events.append(Launched(self.chain(node[4]), self.guard, kernel, rank, local, whole, dropped))
        return Status("an error code")

    def _launch_ranges(self, node: Node, kernel: Value, whole: Value, local: Value) -> Value:
        """The bindings throw, or return the status, as the program chooses."""
        rank, sizes = self._range(whole)
        count, group = self._range(local)
        return self._launch((*node[:6], False), kernel, Op("rank", (count, rank)), group, sizes)

    def api(self, name: str, arguments: Sequence[Argument], node: Node) -> Value | None:
        """A function of the C API, or a pointer to one."""
        values, at = [argument.value for argument in arguments], node[4]
        if name in self.index.launchers.names and len(values) == 9:
            local, whole = (self._pointed(self.cast(arguments[position], _SIZES)) for position in (5, 4))
            return self._launch(node, self.cast(arguments[1], _KERNEL), values[2], local, whole)
        if name.endswith("clEnqueueTask") and len(values) == 5:
            return self._launch(node, values[1], ONE, [Const(1, (at,))] * 3, [ONE] * 3)
        if name.endswith("CreateKernel") and len(values) == 3:
            self.write(self.target(values[2]), Status("an error code"), None)
            return Handle(self.text(values[1]), values[0], at)
        if name.endswith("clCloneKernel") and values:
            return values[0]
        if name.endswith("clCreateBuffer") and len(values) == 5:
            self.events.append(Allocated(self.chain(at), self.guard, values[2], values[1]))
        if not API.fullmatch(name) or not values:
            return None
        result = self.unmodelled(name, arguments, at, node[5])
        if not name.startswith(("clCreate", "clLink", "clEnqueueMap", "clSVM", "clGetExtension")):
            return Status("an error code")
        self.write(self.target(values[-1]), Status("an error code"), None)
        return result

    def binding(self, this: Value, name: str, arguments: Sequence[Argument], node: Node) -> Value | None:
        """A method of the C++ bindings or of Boost.Compute."""
        values, at = [argument.value for argument in arguments], node[4]
        if name == "enqueueNDRangeKernel" and len(values) >= 3:
            return self._launch_ranges(node, values[0], values[2], values[3] if len(values) > 3 else ZERO)
        if name in ("enqueueTask", "enqueue_task") and values:
            return self._launch((*node[:6], False), values[0], ONE, [Const(1, (at,))] * 3, [ONE] * 3)
        if name == "enqueue_1d_range_kernel" and len(values) >= 4:
            return self._launch_ranges(node, values[0], values[2], values[3])
        if name == "enqueue_nd_range_kernel" and len(values) >= 5 and type(values[2]) is not Record:
            local, whole = self._pointed(values[4]), self._pointed(values[3])
            return self._launch((*node[:6], False), values[0], values[1], local, whole)
        if name == "enqueue_nd_range_kernel" and len(values) >= 4:
            return self._launch_ranges(node, values[0], values[2], values[3])
        if name == "create_kernel" and len(values) == 1:
            return Handle(self.text(values[0]), self.read(this), at)
        return None

    def functor(self, callee: Value, arguments: Sequence[Argument], node: Node) -> Value | None:
        first = arguments[0].value if arguments else NULL
        if not any(type(leaf) is Record and leaf.kind is LAUNCH_ARGUMENTS for leaf in leaves(first)):
            return None
        return self._launch_ranges(node, self.text(callee), self.part(first, 0), self.part(first, 1))

    def pyopencl(self, name: str, values: Sequence[Value], keywords: Mapping[str, Value], node: Node) -> Value | None:
        at = node[4]
        if name == "pyopencl.Kernel" and len(values) == 2:
            return Handle(values[1], values[0], at)
        if name == "pyopencl.Buffer" and len(values) > 1 and (size := _given(values, keywords, 2, "size")):
            self.events.append(Allocated(self.chain(at), self.guard, size, values[1]))
        if name == "pyopencl.enqueue_task" and len(values) > 1:
            one = self.array([Const(1, (at,))])
            return self.kernel_call(values[1], (NULL, one, one), keywords, node)
        if name == "pyopencl.enqueue_nd_range_kernel":
            kernel, whole, local = (
                _given(values, keywords, index, keyword) or Unknown(f"the argument `{keyword}`", at)
                for index, keyword in enumerate(("kernel", "global_work_size", "local_work_size"), 1)
            )
            return self.kernel_call(kernel, (NULL, whole, local), keywords, node)
        return None

    def kernel_call(self, kernel: Value, values: Sequence[Value], keywords: Mapping[str, Value], node: Node) -> Value:
        rank, whole = self._range(values[1])
        count, local = self._range(values[2])
        if (scale := keywords.get("g_times_l")) and not (type(scale) is Const and not scale.value):
            whole = [compute("*", pair) for pair in zip(whole, local, strict=True)]
        self._launch(node, kernel, Op("rank", (count, rank)), local, whole)
        return Unknown("an event", node[4], NO_WANTS)

    def kernel_by_name(self, name: str, this: Value, values: Sequence[Value], at: At) -> Value | None:
        """`getattr(program, name)`, and a library's own way to look up a kernel."""
        if values and _KERNEL_GETTER.fullmatch(name):
            if name == "getattr" and len(values) > 1:
                return Handle(values[1], values[0], at)
            if all(type(leaf) is Const and leaf.value in self.index.kernels for leaf in leaves(values[-1])):
                return Handle(values[-1], Op("join", (this, *values[:-1])), at)
        return None


def _given(values: Sequence[Value], keywords: Mapping[str, Value], index: int, name: str) -> Value | None:
    return values[index] if index < len(values) else keywords.get(name)
