"""Hatchling's hook for the compiled build: it puts an extension module beside each module of the analysis."""

import subprocess
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompiledBuild(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            raise ValueError("the compiled build cannot be editable; unset HATCH_BUILD_HOOK_ENABLE_CUSTOM")
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        subprocess.run([sys.executable, Path(__file__).with_name("build.py"), folder], check=True)
        pattern = f"*{EXTENSION_SUFFIXES[0]}"
        for path in (*folder.glob(pattern), *(folder / "cuda_lsp").rglob(pattern)):
            build_data["force_include"][str(path)] = path.relative_to(folder).as_posix()
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        self._folder.cleanup()
