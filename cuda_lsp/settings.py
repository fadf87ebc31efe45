"""The one settings type, shared by the editor and the batch checker."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from cuda_lsp.gpu.targets import Target

LaunchCheck = Literal["before-return", "immediate"]


class Settings(NamedTuple):
    """The settings in force for one file, with flags, per-path ignores and build files already applied."""

    rules: frozenset[str] | None = None
    """The rules that run; None stands for those that are on by default."""
    counted: frozenset[str] = frozenset()
    """The rules that run too, but only so that a summary can say how many findings they have."""
    severity: Mapping[str, Literal["error", "warning", "info"]] = MappingProxyType({})
    targets: tuple[Target, ...] = ()
    """Empty when no target is known. Targets that the limits table lacks are listed too."""
    targets_origin: str = ""
    """Where the targets came from, as a message says it after "from": `--arch`, `CMakeLists.txt`."""
    include_paths: tuple[str, ...] = ()
    defines: Mapping[str, str] = MappingProxyType({})
    pre_includes: tuple[str, ...] = ()
    """Headers that the compiler reads before the file: absolute paths, or names to look for as an include's are."""
    limits: Mapping[str, int] = MappingProxyType({})
    launch_check: LaunchCheck = "before-return"
    check_macros: tuple[str, ...] = ()
    """Macros and functions that check the last error, spelled as a call: `CHECK_LAUNCH()`, or by name."""
    assert_macros: tuple[str, ...] = ()
    """The project's printf-style asserts, which take a condition, a format and values."""
    unselected: frozenset[str] = frozenset()
    """The rules that no setting selects by name. The report folds their findings if they are about a habit."""
