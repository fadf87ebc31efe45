"""The GPU architectures that code is built for, and the ways in which build tools spell them."""

from collections.abc import Iterable
from typing import NamedTuple


class Target(NamedTuple):
    number: int
    """The compute capability without its dot: 86 for 8.6."""
    suffix: str = ""
    """`a` for an architecture-specific build, `f` for a family-specific one."""

    @property
    def name(self) -> str:
        return f"sm_{self.number}{self.suffix}"


class UnknownTarget(ValueError):
    """Text that names no architecture."""


_OLDER = (20, 21, 30, 32, 35, 37)
_TABLED = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121)
_FIRST_WITH_SUFFIX = {"": 0, "a": 90, "f": 100}

_GROUPS = {
    # As nvcc 13 expands them. Older toolkits add older targets, which nobody can tell from a build file.
    "all": (75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121),
    "all-major": (75, 80, 90, 100, 110, 120),
    # TORCH_CUDA_ARCH_LIST takes these names.
    "kepler": (35,),
    "kepler+tesla": (37,),
    "maxwell": (50, 52),
    "maxwell+tegra": (53,),
    "pascal": (60, 61),
    "volta": (70,),
    "volta+tegra": (72,),
    "turing": (75,),
    "ampere": (80, 86),
    "ampere+tegra": (87,),
    "ada": (89,),
    "hopper": (90,),
    "blackwell": (100, 103, 120, 121),
    "blackwell+tegra": (110,),
    # Whatever GPU the build machine has.
    "native": (),
}


def parse_target(spelling: str) -> Target | None:
    """One architecture, spelled as `sm_86`, `86`, `8.6+PTX`, `compute_90a`, `100f` or `75-real`."""
    text = spelling.strip().lower().removesuffix("+ptx").removesuffix("-real").removesuffix("-virtual")
    for prefix in ("sm_", "sm", "compute_", "lto_"):
        text = text.removeprefix(prefix)
    suffix = text[-1] if text.endswith(("a", "f")) else ""
    text = text.removesuffix(suffix)
    digits = text[:-2] + text[-1] if text[-2:-1] == "." else text
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 3):
        return None
    number = int(digits)
    # Any number from 100 on may be a GPU that is newer than this table.
    exists = number in _TABLED or number in _OLDER or 100 <= number < 300
    return Target(number, suffix) if exists and number >= _FIRST_WITH_SUFFIX[suffix] else None


def parse_targets(spellings: str | Iterable[str]) -> tuple[Target, ...]:
    """The sorted targets of lists parted by commas, semicolons or spaces, with groups such as `all-major` expanded."""
    text = spellings if isinstance(spellings, str) else " ".join(spellings)
    found: set[Target] = set()
    for word in text.replace(",", " ").replace(";", " ").split():
        if word.lower() in _GROUPS:
            found.update(map(Target, _GROUPS[word.lower()]))
        elif target := parse_target(word):
            found.add(target)
        else:
            names = ", ".join(Target(number).name for number in _TABLED)
            raise UnknownTarget(f"unknown target {word!r}; the valid ones are {names}, all and all-major")
    return tuple(sorted(found))
