"""Works out each file's settings from the overrides, the nearest settings file and the build files."""

import os
from collections.abc import Callable, Collection, Sequence, Set
from functools import cache
from typing import Any, NamedTuple

from cuda_lsp import switches
from cuda_lsp.gpu.targets import parse_targets
from cuda_lsp.rules.registry import RULES, default_rules
from cuda_lsp.settings import Settings
from cuda_lsp.workspace.builds.build import Build, FoundTargets
from cuda_lsp.workspace.builds.flags import Flags, parse_define
from cuda_lsp.workspace.layout import DiskView
from cuda_lsp.workspace.options import ADVICE, ALL_RULES, EDITOR_SETTINGS, Options
from cuda_lsp.workspace.settings_files import SettingsFile, SettingsFiles

Layers = Sequence[SettingsFile]
"""The weakest first."""

_ADVICE = frozenset(name for name, rule in RULES.items() if rule.status == "advice")
_COUNTED = frozenset(name for name, rule in RULES.items() if rule.counted)


class Resolved(NamedTuple):
    settings: Settings
    flags: Flags
    """What the build files give, with the flags that only nvcc needs."""
    error: str
    """What is wrong with the file's settings file, if anything."""


class SettingsResolver:
    def __init__(
        self, layout: DiskView, last_good: dict[str, Options], report: Callable[[str], None], *, from_flags: bool
    ) -> None:
        self._layout = layout
        self._from_flags = from_flags
        self._settings_files = SettingsFiles(layout.files, last_good, report, rule_names=True)
        self._build_at = cache(lambda root: Build(root, layout, report))
        self._resolved: dict[str, Resolved] = {}

    def resolve(self, path: str) -> Resolved:
        if path not in self._resolved:
            self._resolved[path] = self._resolve(path)
        return self._resolved[path]

    @property
    def paths(self) -> Set[str]:
        """Those that have been resolved."""
        return self._resolved.keys()

    def settings_file(self, path: str) -> SettingsFile | None:
        return self._settings_files.nearest(os.path.dirname(path))

    def build(self, path: str) -> Build:
        """The build files of a file's project."""
        return self._build_at(self._layout.root(path))

    def dump(self, path: str) -> None:
        settings = self.resolve(path).settings
        names = ", ".join(target.name for target in settings.targets)
        switches.dump(
            "targets", f"{path}: {names} (from {settings.targets_origin})" if names else f"{path}: none known"
        )
        if not switches.dumping("settings"):
            return
        lines = [f"{path}:", f"  root = {self._layout.root(path)}"]
        for layer in self._layers(path):
            lines += (f"  {key} = {value!r} (from {self._origin(layer, key)})" for key, value in layer.options.items())
        flags, origin = self.build(path).flags(path)
        built = {"include-paths": list(flags.include_paths), "defines": dict(flags.defines)}
        built |= {"pre-includes": list(flags.pre_includes), "flags for nvcc": list(flags.code_flags)}
        lines += (f"  {key} = {value!r} (from {origin})" for key, value in built.items() if value)
        lines.append(
            f"  in force: launch-check = {settings.launch_check}; rules = {', '.join(sorted(settings.rules or ()))}"
        )
        switches.dump("settings", "\n".join(lines))

    def _resolve(self, path: str) -> Resolved:
        layers = self._layers(path)
        flags, _ = self.build(path).flags(path)
        targets, origin = self._targets(path, layers)
        include_paths = [
            os.path.normpath(os.path.join(layer.folder, os.path.expanduser(folder)))
            for layer in reversed(layers)
            for folder in layer.options.get("include-paths", ())
        ]
        rules = _rules(path, layers, () if self._from_flags else _ADVICE)
        settings = Settings(
            rules=rules,
            counted=_rules(path, layers, _COUNTED) - rules,
            severity=_merged(layers, "severity"),
            targets=targets,
            targets_origin=origin,
            include_paths=tuple(dict.fromkeys((*include_paths, *flags.include_paths))),
            defines=dict([*flags.defines, *map(parse_define, _joined(layers, "defines"))]),
            pre_includes=flags.pre_includes,
            limits=_merged(layers, "limits"),
            launch_check=_strongest(layers, "launch-check", "before-return"),
            check_macros=tuple(_joined(layers[::-1], "check-macros")),
            assert_macros=tuple(_joined(layers[::-1], "assert-macros")),
            unselected=_unselected(layers),
        )
        return Resolved(settings, flags, layers[0].error)

    def _layers(self, path: str) -> Layers:
        overrides = self._layout.overrides(self._layout.root(path))
        file = self.settings_file(path)
        return (file, overrides) if file else (overrides,)

    def _targets(self, path: str, layers: Layers) -> FoundTargets:
        build = self.build(path)
        if layer := next((layer for layer in reversed(layers) if layer.options.get("targets")), None):
            targets, origin = parse_targets(map(str, layer.options["targets"])), self._origin(layer, "targets")
        else:
            targets, origin = build.targets(path)
        named, name_origin = build.named_targets(path)
        if not named:
            return targets, origin
        # The build may know better than `gemm_sm90.cu` says: that it is sm_90a.
        exact = ([known for known in targets if known.number == own.number and not own.suffix] for own in named)
        return tuple(each for own, known in zip(named, exact, strict=True) for each in known or [own]), name_origin

    def _origin(self, layer: SettingsFile, key: str) -> str:
        if layer.source:
            return os.path.basename(layer.source)
        if not self._from_flags:
            return EDITOR_SETTINGS
        return "--arch" if key == "targets" else "the command line"


def _rules(path: str, layers: Layers, advice: Collection[str]) -> frozenset[str]:
    """As in Ruff: a layer's `select` starts afresh, and then it adds and removes."""
    previews = switches.enabled("preview") or bool(_strongest(layers, "preview", False))
    rules = set(default_rules(previews)).union(advice)
    for layer in layers:
        if "select" in layer.options:
            rules = _named(layer.options["select"])
        rules |= _named(layer.options.get("extend-select", ()))
        rules -= _named(layer.options.get("ignore", ()))
    for globs, ignored in (pair for layer in layers for pair in layer.per_path_ignores):
        if globs.covers(path):
            rules -= _named(ignored)
    return frozenset(rules)


def _unselected(layers: Layers) -> frozenset[str]:
    selections = (layer.options.get(key, ()) for layer in layers for key in ("select", "extend-select"))
    return frozenset(RULES).difference(*map(_named, selections))


def _named(names: Collection[str]) -> set[str]:
    if not names:
        return set()
    advice = _ADVICE - _COUNTED if ADVICE in names else set()
    return set(RULES) if ALL_RULES in names else set(names) - {ADVICE} | advice


def _strongest(layers: Layers, key: str, default: Any) -> Any:
    return next((layer.options[key] for layer in reversed(layers) if key in layer.options), default)


def _merged(layers: Layers, key: str) -> dict[str, Any]:
    return {name: value for layer in layers for name, value in layer.options.get(key, {}).items()}


def _joined(layers: Layers, key: str) -> list[str]:
    return [item for layer in layers for item in layer.options.get(key, ())]
