"""The editor's settings: the server's own keys, and overrides for the keys of the settings file."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

from cuda_lsp.workspace.options import OPTIONS, Mistake, Schema, sift

SECTION = "cuda-lsp"

OwnFeature = Literal["hover", "inlay-hints", "code-lens", "navigation", "symbols", "snippets", "launch-help"]
SharedFeature = Literal["name-hover", "completion", "signature-help", "name-navigation", "outline", "rename"]
"""A C++ tool has these too, so beside one they are off unless the user switches them on."""
Feature = OwnFeature | SharedFeature

_FEATURES: tuple[Feature, ...] = (*get_args(OwnFeature), *get_args(SharedFeature))
_WIDENS = {"name-hover": "hover", "name-navigation": "navigation", "outline": "symbols"}
"""Each key does for all names what its value does for kernels, and by default is off when that is off."""
_SWITCH: Schema = {"type": "boolean"}
_OWN_KEYS: dict[str, Schema] = {
    "features": {
        "type": "object",
        "properties": dict.fromkeys(_FEATURES, _SWITCH),
        "additionalProperties": False,
    },
    "nvcc-on-save": _SWITCH,
    "workspace-diagnostics": _SWITCH,
    "beside": {"type": "array", "items": {"type": "string"}},
}


class EditorOptions(NamedTuple):
    table: Mapping[str, Any]
    """The valid settings, by key."""

    @property
    def overrides(self) -> dict[str, Any]:
        return {key: value for key, value in self.table.items() if key in OPTIONS}

    @property
    def nvcc_on_save(self) -> bool:
        return bool(self.table.get("nvcc-on-save"))

    @property
    def workspace_diagnostics(self) -> bool:
        return bool(self.table.get("workspace-diagnostics"))

    def is_on(self, feature: Feature, has_neighbour: bool = True) -> bool:
        """`has_neighbour` is false for a document that no C++ tool would serve."""
        is_left = has_neighbour and self.table.get("beside") and feature in get_args(SharedFeature)
        chosen = self.table.get("features", {})
        return bool(chosen.get(feature, not is_left and chosen.get(_WIDENS.get(feature), True)))


def read_options(settings: object, earlier: EditorOptions) -> tuple[EditorOptions, list[Mistake]]:
    """Each valid setting applies, whatever else is wrong.

    While there is a mistake, the keys that are wrong or left out keep their earlier values, since the mistake may be a
    misspelling of one of them. A null always stands for the default.
    """
    table = {} if settings == [] else settings  # An empty Lua table.
    if not isinstance(table, dict):
        return earlier, [Mistake(f"{SECTION}: expected a table, not {settings!r}")]
    given = {key: _without_nulls(value) for key, value in table.items() if value is not None}
    valid, mistakes = sift({key: value for key, value in given.items() if (key, value) != ("features", [])}, _OWN_KEYS)
    kept = {key: value for key, value in earlier.table.items() if mistakes and table.get(key, True) is not None}
    return EditorOptions(kept | valid), mistakes


def _without_nulls(value: object) -> object:
    return {name: item for name, item in value.items() if item is not None} if isinstance(value, dict) else value
