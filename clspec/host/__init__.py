"""Which kernel is launched at which sizes, and why."""

from collections.abc import Sequence

from clspec.model import HostFacts, Inputs, Kernel, SourceFile
from clspec.workspace import Workspace


def analyse(
    files: Sequence[SourceFile], kernels: Sequence[Kernel], inputs: Inputs, workspace: Workspace, allocations: bool = True
) -> HostFacts:
    return HostFacts()  # PLACEHOLDER: the host helper replaces this
