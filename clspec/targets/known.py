"""Targets by chip, card or family name."""

import difflib
import functools
import operator
import os
import re
import tomllib
from typing import NamedTuple

from clspec.model import Size, items
from clspec.targets.families import FAMILIES, GIB, KIB, Family

_ALIASES = {
    "evergreen": "cypress",
    "tahiti": "gfx600",
    "hawaii": "gfx702",
    "tonga": "gfx802",
    "fiji": "gfx803",
    "polaris": "gfx803",
    "ellesmere": "gfx803",
    "gcn": "gfx803",
    "vega": "gfx900",
    "cdna": "gfx908",
    "cdna1": "gfx908",
    "cdna2": "gfx90a",
    "cdna3": "gfx942",
    "cdna4": "gfx950",
    "rdna": "gfx1010",
    "rdna1": "gfx1010",
    "rdna2": "gfx1030",
    "rdna3": "gfx1100",
    "rdna4": "gfx1201",
    "kepler": "sm_35",
    "maxwell": "sm_52",
    "pascal": "sm_61",
    "volta": "sm_70",
    "turing": "sm_75",
    "ampere": "sm_86",
    "nvidia": "sm_86",
    "ada": "sm_89",
    "hopper": "sm_90",
    "blackwell": "sm_120",
}
_BRANDS = re.compile(r"\b(amd|ati|nvidia|radeon|firepro|pro|instinct|geforce|tesla|ai|rx(?= vega))\b")


class Target(NamedTuple):
    """The limits that findings are held against."""

    name: str
    max_items: int = 1024
    max_depth: int = 1024
    local_bytes: int = 64 * KIB
    wave: int = 32
    units: int = 8
    max_allocation: int = 4 * GIB
    chip: str | None = None
    family: Family | None = None
    max_plane: tuple[int, int] | None = None  # in the first two dimensions, where that is less than `max_items`

    @property
    def max_extents(self) -> Size:
        return (*(self.max_plane or (self.max_items, self.max_items)), self.max_depth)

    def runs(self, size: Size) -> bool:
        return items(size) <= self.max_items and all(map(operator.le, size, self.max_extents))


# With no target, errors are those that hold on every known GPU, and advice is for a small one.
ANY_GPU = Target("a GPU")


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", _BRANDS.sub("", name.lower())) or name.lower()


def _target(chip: str, card: str | None, units: int, memory_gib: int) -> Target:
    family = FAMILIES[chip]
    share = 0.85 if family.vendor == "amd" else 0.25
    return Target(
        f"{card} ({chip})" if card else chip,
        family.max_items,
        family.max_depth,
        family.group_local,
        family.wave,
        units // 2 if family.name.startswith("RDNA") else units,
        int(memory_gib * GIB * share),
        chip,
        family,
    )


@functools.cache
def targets() -> dict[str, Target]:
    """Every name that `find_target` knows, as it is usually written."""
    with open(os.path.join(os.path.dirname(__file__), "cards.toml"), "rb") as stream:
        chips: dict[str, dict[str, list[int]]] = tomllib.load(stream)
    known = {}
    for chip in FAMILIES:
        cards = chips.get(chip, {})
        # Chips with no card are small or integrated ones.
        known[chip] = _target(chip, None, *next(iter(cards.values()), [8, 4]))
        known |= {card: _target(chip, card, *figures) for card, figures in cards.items()}
    return known | {alias: known[chip] for alias, chip in _ALIASES.items()}


def find_target(name: str) -> Target:
    """Ignores case, spaces, brand words and features (`gfx90a:xnack-`). Raises LookupError with advice."""
    spellings = {_key(known): known for known in targets()}
    key = _key(name.partition(":")[0])
    if key in spellings:
        return targets()[spellings[key]]
    close = ", ".join(spellings[match] for match in difflib.get_close_matches(key, spellings))
    advice = f"Did you mean {close}? " if close else ""
    raise LookupError(f"'{name}' is not a known GPU. {advice}`clspec check --list-targets` lists them.")


def listing() -> str:
    """One line for each chip, with its other names."""
    names: dict[str | None, list[str]] = {chip: [] for chip in FAMILIES}
    for name, target in targets().items():
        names[target.chip] += [name] if name != target.chip else []
    return "\n".join(
        f"{chip:8} {family.name:10} {', '.join(names[chip])}".rstrip() for chip, family in FAMILIES.items()
    )
