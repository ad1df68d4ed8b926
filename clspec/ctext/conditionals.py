"""How `#if` groups nest, and which of their branches are taken."""

from collections.abc import Callable

OPENS = frozenset({"if", "ifdef", "ifndef"})
CONTINUES = frozenset({"elif", "elifdef", "elifndef", "else"})
ENDS_BRANCH = CONTINUES | {"endif"}

# The `#if` branches that a place lies in: (offset of the `#if`, number of the branch), outermost first.
Branches = tuple[tuple[int, int], ...]


def after(branches: Branches, keyword: str, offset: int) -> Branches:
    """The branches after a directive, given those before it. An `#else` or `#endif` with no `#if` changes nothing."""
    if keyword in OPENS:
        return (*branches, (offset, 0))
    if not branches or keyword not in ENDS_BRANCH:
        return branches
    group, number = branches[-1]
    return branches[:-1] if keyword == "endif" else (*branches[:-1], (group, number + 1))


def compatible(one: Branches, other: Branches) -> bool:
    """False if the two places are in different branches of one `#if`."""
    for (group, branch), (other_group, other_branch) in zip(one, other, strict=False):
        if group != other_group:
            break
        if branch != other_branch:
            return False
    return True


class Selection:
    """Follows the branches that one run of the preprocessor takes."""

    def __init__(self) -> None:
        self._groups: list[tuple[bool, bool]] = []  # whether each open group is active, and has been

    @property
    def is_active(self) -> bool:
        return not self._groups or self._groups[-1][0]

    def step(self, keyword: str, holds: Callable[[], bool]) -> None:
        """Passes a directive. `holds` evaluates its condition, and is called only if that matters."""
        if keyword in OPENS:
            taken = self.is_active and holds()
            self._groups.append((taken, taken or not self.is_active))
        elif keyword in CONTINUES and self._groups:
            done = self._groups[-1][1]
            taken = not done and (keyword == "else" or holds())
            self._groups[-1] = (taken, done or taken)
        elif keyword == "endif":
            del self._groups[-1:]
