"""The limits of each GPU family, and the occupancy that follows from them."""

from typing import Literal, NamedTuple

from clspec.model import Size, items

KIB = 1 << 10
GIB = 1 << 30

# Every family has four register files in a unit: SIMDs on AMD, sub-partitions on NVIDIA.
SIMDS = 4

Limiter = Literal["registers", "scalar registers", "local memory", "group slots", "wave slots"]


class Family(NamedTuple):
    """A unit is where a group lives: a CU, on RDNA a pair of them, on NVIDIA an SM."""

    name: str
    vendor: Literal["amd", "terascale", "nvidia"]
    wave: int
    waves_per_simd: int
    registers: int  # per lane of one SIMD
    granule: int  # registers are handed out in multiples of this
    groups_per_unit: int
    unit_local: int
    group_local: int
    register_ceiling: int = 256  # the most that one work-item can address
    scalar_registers: int = 0  # per SIMD, where waves compete for them
    max_items: int = 1024
    max_depth: int = 1024


class Occupancy(NamedTuple):
    groups: int  # whole groups on one unit
    fraction: float  # of the unit's wave slots
    limiter: Limiter | None  # None when every slot is filled


def _nvidia(name: str, warps: int, groups: int, local_kib: int) -> Family:
    return Family(name, "nvidia", 32, warps // SIMDS, 512, 8, groups, local_kib * KIB, 48 * KIB, 255, max_depth=64)


_GCN = Family("GCN", "amd", 64, 10, 256, 4, 16, 64 * KIB, 64 * KIB, scalar_registers=800)
_CDNA2 = Family("CDNA2", "amd", 64, 8, 512, 8, 16, 64 * KIB, 64 * KIB, 512, 800)
_RDNA2 = Family("RDNA2", "amd", 32, 16, 1024, 16, 32, 128 * KIB, 64 * KIB)
_RDNA3 = _RDNA2._replace(name="RDNA3", registers=1536, granule=24)
_EVERGREEN = Family("Evergreen", "terascale", 64, 8, 256, 1, 8, 32 * KIB, 32 * KIB, 128, max_items=256)

_CHIPS = {
    "gfx600 gfx601 gfx602": _GCN._replace(group_local=32 * KIB, scalar_registers=512),
    "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705": _GCN._replace(scalar_registers=512),
    "gfx801 gfx802 gfx803 gfx805 gfx810 gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c": _GCN,
    "gfx908": _GCN._replace(name="CDNA1"),
    "gfx90a": _CDNA2,
    "gfx940 gfx941 gfx942": _CDNA2._replace(name="CDNA3"),
    "gfx950": _CDNA2._replace(name="CDNA4", unit_local=160 * KIB, group_local=160 * KIB),
    "gfx1010 gfx1011 gfx1012 gfx1013": _RDNA2._replace(name="RDNA1", waves_per_simd=20, granule=8),
    "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036": _RDNA2,
    "gfx1102 gfx1103 gfx1150 gfx1152 gfx1153": _RDNA2._replace(name="RDNA3"),
    "gfx1100 gfx1101 gfx1151": _RDNA3,
    "gfx1200 gfx1201": _RDNA3._replace(name="RDNA4"),
    "cypress juniper redwood": _EVERGREEN,
    "cedar": _EVERGREEN._replace(wave=32, max_items=128),
    "sm_30 sm_35": _nvidia("Kepler", 64, 16, 48),
    "sm_50": _nvidia("Maxwell", 64, 32, 64),
    "sm_52": _nvidia("Maxwell", 64, 32, 96),
    "sm_60": _nvidia("Pascal", 64, 32, 64),
    "sm_61": _nvidia("Pascal", 64, 32, 96),
    "sm_70": _nvidia("Volta", 64, 32, 96),
    "sm_75": _nvidia("Turing", 32, 16, 64),
    "sm_80": _nvidia("Ampere", 64, 32, 164),
    "sm_86": _nvidia("Ampere", 48, 16, 100),
    "sm_87": _nvidia("Ampere", 48, 16, 164),
    "sm_89": _nvidia("Ada", 48, 24, 100),
    "sm_90": _nvidia("Hopper", 64, 32, 228),
    "sm_100 sm_103": _nvidia("Blackwell", 64, 32, 228),
    "sm_120 sm_121": _nvidia("Blackwell", 48, 24, 100),
}
FAMILIES = {chip: family for chips, family in _CHIPS.items() for chip in chips.split()}
FAMILIES["sm_30"] = FAMILIES["sm_30"]._replace(register_ceiling=63)


def ceil_div(amount: int, step: int) -> int:
    return -(-amount // step)


def register_limit(family: Family, size: Size) -> int:
    """The most registers that a work-item can have while one group still fits on a unit."""
    waves_per_simd = ceil_div(ceil_div(items(size), family.wave), SIMDS)
    share = family.registers // waves_per_simd // family.granule * family.granule
    return min(share, family.register_ceiling)


def occupancy(
    family: Family, size: Size, registers: int = 0, scalar_registers: int = 0, local_bytes: int = 0
) -> Occupancy:
    """Counts whole groups. A resource given as 0 sets no limit, so the result is then an upper bound."""
    waves = ceil_div(items(size), family.wave)
    slots = SIMDS * family.waves_per_simd
    limits: dict[Limiter, int] = {"wave slots": slots // waves}
    # AMD's limit on groups is one on barriers, and a group of one wave needs none.
    if waves > 1 or family.vendor != "amd":
        limits["group slots"] = family.groups_per_unit
    if registers:
        allocated = ceil_div(registers, family.granule) * family.granule
        limits["registers"] = SIMDS * (family.registers // allocated) // waves
    if scalar_registers and family.scalar_registers:
        limits["scalar registers"] = SIMDS * (family.scalar_registers // scalar_registers) // waves
    if local_bytes:
        limits["local memory"] = family.unit_local // local_bytes if local_bytes <= family.group_local else 0
    limiter = min(limits, key=limits.__getitem__)
    filled = limits[limiter] * waves
    return Occupancy(limits[limiter], filled / slots, None if filled == slots else limiter)
