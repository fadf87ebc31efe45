"""Compiles the analysis with mypyc. The argument is an empty folder, which gets a copy of the package to work on."""

import ast
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from adapt import adapted, named_tuples
from mypyc.build import mypycify
from setuptools import setup
from setuptools.command.build_ext import build_ext

PACKAGES = ("syntax", "project", "sema", "ir", "execute", "analysis")
LEFT_ALONE = {
    "syntax/parser.py": "mypyc gives a lambda's `*_` the wrong C type",
    "syntax/patterns.py": "it sets attributes by name",
    "execute/lanes.py": "it sets attributes by name",
    "execute/trace.py": "it subclasses a named tuple",
}


class ParallelBuild(build_ext):
    """Setuptools builds extensions in parallel, but nearly all of our C files belong to one."""

    def build_extensions(self):
        compile_files = self.compiler.compile

        def in_parallel(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                built = pool.map(lambda source: compile_files([source], **options), sources)
                return [name for names in built for name in names]

        self.compiler.compile = in_parallel
        super().build_extensions()


def adapt_modules(package: Path) -> list[str]:
    paths = [path for name in PACKAGES for path in sorted((package / name).rglob("*.py")) if path.stem != "__init__"]
    modules = {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}
    tuples = {".".join(path.with_suffix("").parts): named_tuples(module) for path, module in modules.items()}
    compiled = [path for path in paths if path.relative_to(package).as_posix() not in LEFT_ALONE]
    for path in compiled:
        path.write_text(adapted(modules[path], tuples), encoding="utf-8")
    # Given `Any`, NumPy's overloads promise types that are not what comes back, and mypyc would check for them.
    lanes = package / "execute/lanes.py"
    lanes.write_text(lanes.read_text(encoding="utf-8").replace("import numpy as np", "np: Any"), encoding="utf-8")
    return list(map(str, compiled))


def main(folder: str) -> None:
    source = Path(__file__).resolve().parents[1] / "cuda_lsp"
    os.chdir(folder)
    package = Path(shutil.copytree(source, source.name, ignore=shutil.ignore_patterns("__pycache__")))
    extensions = mypycify(
        adapt_modules(package), multi_file=True, group_name=source.name, opt_level="2", debug_level="0"
    )
    arguments = ["--quiet", "build_ext", "--inplace"]
    setup(
        name=source.name,
        packages=[],
        ext_modules=extensions,
        cmdclass={"build_ext": ParallelBuild},
        script_args=arguments,
    )


if __name__ == "__main__":
    main(sys.argv[1])
