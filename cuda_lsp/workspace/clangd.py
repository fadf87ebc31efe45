"""Writes the part of a `.clangd` with which clangd understands a project that nvcc builds."""

import json
import os
import re
from collections.abc import Iterator, Sequence

from cuda_lsp.api.gate import CUDA_SUFFIXES
from cuda_lsp.workspace.disk import FileError, read_bytes, write_bytes
from cuda_lsp.workspace.nvcc import CompileRequest, NvccError, request_for, run_nvcc, scratch_folder
from cuda_lsp.workspace.workspace import Workspace

FILE_NAME = ".clangd"
_FIRST = "# From here to the end mark, `cuda-lsp --write-clangd` writes this file. Your own settings go outside."
_LAST = "# End of what cuda-lsp writes."
_OURS = re.compile(f"(?s){re.escape(_FIRST)}.*?{re.escape(_LAST)}".encode())
_MOST_SAMPLES = 40
_TIME_LIMIT = 30.0
_WITH_A_VALUE = """gencode generate-code arch gpu-architecture code gpu-code ccbin compiler-bindir Xcompiler
    compiler-options Xptxas ptxas-options Xcudafe Xfatbin Xnvlink maxrregcount rdc relocatable-device-code
    default-stream options-file optf threads diag-suppress diag-warn diag-error cudart Werror ftz fmad prec-div
    prec-sqrt split-compile compress-mode static-global-template-stub diag_ dlcm
    display_error_number warn-on- warn-spills""".split()
_WITHOUT = """forward-unknown-to-host-compiler forward-unknown-opts expt-extended-lambda extended-lambda
    expt-relaxed-constexpr use_fast_math lineinfo generate-line-info G device-debug dc dw dlto restrict keep res-usage
    resource-usage src-in-ptx allow-unsupported-compiler Wno-deprecated-gpu-targets extra-device-vectorization
    generate-dependencies-with-compile display-error-number""".split()


class ClangdError(Exception):
    """The message names the cause."""


def write_clangd(workspace: Workspace, place: str) -> str:
    """Writes the `.clangd` for the project of a file or a folder. Returns what was done, as a sentence."""
    root = workspace.layout.root(os.path.join(place, "any.cu") if os.path.isdir(place) else place)
    path = os.path.join(root, FILE_NAME)
    sources = [file for file in workspace.layout.project_tree(root).files if file.lower().endswith(CUDA_SUFFIXES)]
    if not sources:
        raise ClangdError(f"there is no .cu or .cuh file under {root}")
    try:
        toolkit = _toolkit()
        requests = [request_for(workspace, file) for file in sources[:: len(sources) // _MOST_SAMPLES + 1]]
        old = read_bytes(path) if os.path.lexists(path) else b""
        new = _merged(old, "\n".join([_FIRST, *_fragment(toolkit, requests), _LAST]))
        if new != old:
            write_bytes(path, new)
    except NvccError as error:
        raise ClangdError(f"clangd needs a CUDA toolkit's headers, but {error}") from None
    except FileError as error:
        raise ClangdError(f"{path}: {error}") from None
    return f"{path} is up to date." if new == old else f"{'Added to' if old else 'Wrote'} {path}."


def _toolkit() -> str:
    """Returns the toolkit's folder as nvcc reports it, since the nvcc on the PATH may be a script or a link."""
    with scratch_folder() as scratch:
        _, output = run_nvcc(["--dryrun", "-c", "any.cu"], scratch, _TIME_LIMIT)
    if not (found := re.search(r"(?m)^#\$ _HERE_=(.+?)\r?$", output)):
        raise NvccError("nvcc did not say where it is installed")
    return os.path.dirname(found[1])


def _fragment(toolkit: str, requests: Sequence[CompileRequest]) -> Iterator[str]:
    yield from ("If:", r"  PathMatch: ['.*\.cu', '.*\.cuh']", "CompileFlags:", "  Compiler: clang++", "  Add:")
    yield from (f"    - {json.dumps(flag, ensure_ascii=False)}" for flag in _added(toolkit, requests))
    removed = [
        f"{dashes}{name}{'*' * (name in _WITH_A_VALUE)}"
        for name in (*_WITH_A_VALUE, *_WITHOUT)
        for dashes in ("-", "--")
    ]
    yield f"  Remove: [{', '.join(removed)}]"
    # What stood after `-Xptxas` and its kin is left over, and can be anything.
    yield from ("Diagnostics:", "  Suppress: [drv_unknown_argument, drv_unknown_argument_with_suggestion]")


def _added(toolkit: str, requests: Sequence[CompileRequest]) -> Iterator[str]:
    yield from (
        "-xcuda",
        f"--cuda-path={toolkit}",
        "--no-cuda-version-check",
        "-Wno-unknown-cuda-version",
        "-nocudalib",
    )
    # With a toolkit that is newer than itself, clang would turn `<<<...>>>` into a call that CUDA no longer has.
    yield from ("-Xclang", "-target-sdk-version=12.0")
    targets = [target for request in requests for target in request.targets]
    yield from [f"--cuda-gpu-arch={max(targets, key=lambda target: target.number).name}"] if targets else ()
    if os.path.isdir(libraries := os.path.join(toolkit, "include", "cccl")):
        yield f"-isystem{libraries}"
    if not os.path.isfile(os.path.join(toolkit, "include", "curand_mtgp32_kernel.h")):
        yield f"-idirafter{os.path.join(os.path.dirname(__file__), 'for_clang')}"
    # nvcc's include paths are often in a file of options, which clangd does not read.
    yield from dict.fromkeys(f"-I{folder}" for request in requests for folder in request.include_paths)
    if not any(request.is_exact for request in requests):
        first, *others = requests
        yield from (
            f"-D{name}={value}" for name, value in first.defines if all((name, value) in o.defines for o in others)
        )
        yield from [f"-std={first.standard}"] if first.standard else ()


def _merged(old: bytes, ours: str) -> bytes:
    """What we wrote before is replaced. Anything else keeps its bytes, and ours becomes a further YAML document."""
    newline = "\r\n" if b"\r\n" in old else "\n"
    block = ours.replace("\n", newline).encode(errors="surrogateescape")
    if _OURS.search(old):
        return _OURS.sub(lambda _: block, old, count=1)
    before = old + (newline * (not old.endswith(b"\n")) + f"---{newline}").encode() if old.strip() else old
    return before + block + newline.encode()
