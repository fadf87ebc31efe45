"""The Python API, for a project's own tests."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from cuda_lsp.batch.baseline import Baseline
from cuda_lsp.batch.checker import Checker, Task
from cuda_lsp.batch.discovery import discover, fallback_roots
from cuda_lsp.batch.results import Diagnostic
from cuda_lsp.batch.run import Means, check_files
from cuda_lsp.workspace.baseline import BaselineError
from cuda_lsp.workspace.encodings import NotText, decode
from cuda_lsp.workspace.options import OPTIONS, SettingsError, validate
from cuda_lsp.workspace.roots import shown

__all__ = ["CheckError", "Diagnostic", "check_paths", "check_source"]

AnyPath = str | os.PathLike[str]


class CheckError(Exception):
    """A wrong setting, or a file that could not be checked. A test must not pass because nothing was looked at."""


def check_paths(paths: AnyPath | Iterable[AnyPath], *, jobs: int = 1, **settings: object) -> list[Diagnostic]:
    """The findings in files and folders, as `cuda-lsp --check` gives them.

    `settings` are the keys of the settings file, with `_` for `-`, and win over it: `launch_check="immediate"`.
    """
    named = [os.path.abspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    checker = _checker(named, settings)
    files, errors = discover(named, checker.workspace.layout, force_exclude=False)
    return _check(checker, files, errors, jobs, shown)


def check_source(source: str | bytes, path: AnyPath | None = None, **settings: object) -> list[Diagnostic]:
    """The findings in a text. With `path` it stands for that file of its project; without, it stands alone."""
    alone = os.path.abspath(os.path.join(os.sep, "<source>", "source.cu"))
    file = alone if path is None else os.path.abspath(path)
    checker = _checker([file], settings)
    try:
        data = decode(source.encode(errors="replace") if isinstance(source, str) else source).data
    except NotText as error:
        raise CheckError(f"the source was not checked: {error}") from None
    checker.workspace.set_buffer(file, data)
    return _check(checker, [file], [], 1, lambda name: "source.cu" if name == alone else shown(name))


def _checker(paths: Sequence[str], settings: dict[str, object]) -> Checker:
    options = {key.replace("_", "-"): value for key, value in settings.items()}
    for key, value in options.items():
        if key in OPTIONS and OPTIONS[key].schema.get("type") == "array":
            items: list[Any] = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
            options[key] = [os.path.abspath(item) for item in items] if key == "include-paths" else items
    if isinstance(baseline := options.get("baseline"), str | os.PathLike) and baseline:
        options["baseline"] = os.path.abspath(baseline)
    try:
        return Checker(Task(validate(options, "settings"), fallback_roots(paths), tries_fixes=True))
    except SettingsError as error:
        raise CheckError(str(error)) from None


def _check(
    checker: Checker, files: Sequence[str], errors: list[str], jobs: int, rename: Callable[[str], str]
) -> list[Diagnostic]:
    summary = check_files(checker, files, Means(jobs, cache=False))
    if errors := errors + summary.errors:
        raise CheckError("\n".join(errors))
    try:
        new = Baseline(checker.workspace.layout.baseline_path).new(summary.diagnostics, checker.workspace.texts)
    except BaselineError as error:
        raise CheckError(str(error)) from None
    return [diagnostic.with_paths(rename) for diagnostic in new]
