"""Compiles one file, to learn its errors and warnings, and its kernels' registers and spills.

`request_for` needs the workspace. `compile_file` needs nothing else, so it may run in any thread.
`compiling.py` chooses what to compile, and turns the result into findings.
"""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from cuda_lsp import switches
from cuda_lsp.engine.instances import Compiled
from cuda_lsp.gpu.targets import Target
from cuda_lsp.project.includes import spelling
from cuda_lsp.syntax.patterns import regex
from cuda_lsp.workspace.disk import reason
from cuda_lsp.workspace.nvcc_messages import Message, parse_messages
from cuda_lsp.workspace.ptxas import parse_usage
from cuda_lsp.workspace.workspace import Workspace

TIME_LIMIT = 300.0

# nvcc pastes its arguments into shell commands, where `$(...)` in a define or a file's name would run.
_PLAIN = regex(r"[\w ./:=+@~-]+" if os.name != "nt" else r"[\w ./:=+@~()\\-]+")
_STANDARD = regex(r"(?:c|gnu)(\+\+\d\d)")
_PERMISSIVE_FLAGS = ("--extended-lambda", "--expt-relaxed-constexpr")
_NEEDS_LINKING = regex(r"separate compilation|Unresolved extern|-rdc|relocatable")
_RECENT_TARGET = Target(90, "a")


class NvccError(Exception):
    """nvcc is missing, cannot be run or ran out of time."""


class CompileRequest(NamedTuple):
    path: str
    include_paths: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    standard: str = ""
    targets: tuple[Target, ...] = ()
    pre_includes: tuple[str, ...] = ()
    code_flags: tuple[str, ...] = ()
    """From the fixed list in `builds/code_flags.py`."""
    is_exact: bool = False
    """Whether the flags come from a compilation database. Any other source may have left some out."""


class NvccResult(NamedTuple):
    usages: tuple[Compiled, ...] = ()
    messages: tuple[Message, ...] = ()
    failure: str = ""
    """Why it failed, in one line; empty if it did not."""

    @property
    def errors(self) -> list[Message]:
        return [message for message in self.messages if message.severity == "error"]


def request_for(workspace: Workspace, path: str) -> CompileRequest:
    settings, flags, _ = workspace.configuration.resolve(path)
    include_paths = tuple(dict.fromkeys((*settings.include_paths, *_header_folders(workspace, path))))
    defines = tuple(settings.defines.items())
    is_exact = workspace.configuration.build(path).flags(path)[1].endswith("compile_commands.json")
    targets = tuple(target for target in settings.targets if not target.is_amd)
    return CompileRequest(
        path, include_paths, defines, flags.standard, targets, flags.pre_includes, flags.code_flags, is_exact
    )


def find_nvcc() -> str:
    """On the PATH, else under CUDA_HOME or CUDA_PATH; never in a folder that depends on the current one."""
    homes = (os.path.join(os.environ.get(name, ""), "bin") for name in ("CUDA_HOME", "CUDA_PATH"))
    for folder in filter(os.path.isabs, (*os.get_exec_path(), *homes)):
        if found := shutil.which(os.path.join(folder, "nvcc.exe" if os.name == "nt" else "nvcc")):
            return found
    raise NvccError("nvcc is not on the PATH, nor under CUDA_HOME, so nothing is compiled")


def compile_file(
    request: CompileRequest, time_limit: float = TIME_LIMIT, cancelled: Callable[[], bool] = lambda: False
) -> NvccResult:
    """Compiles the file as it is on disk. Raises NvccError.

    An error must not be ours, for want of a flag that the real build has. So unless the flags are exact, a file that
    fails is tried again with those that permit more, and the errors that both attempts give are the ones reported.
    """
    first = _compile(request, time_limit, cancelled)
    if request.is_exact or not first.failure or any(error.missing_header for error in first.errors):
        return first
    permissive = _permissive(request, first)
    with suppress(NvccError):  # This nvcc may be too old for the target.
        second = _compile(permissive, time_limit, cancelled)
        if (linking := _permissive(permissive, second)) != permissive:
            second = _compile(linking, time_limit, cancelled)
        places = {(error.path, error.line) for error in second.errors}
        if shared := [error for error in first.errors if (error.path, error.line) in places]:
            messages = (each for each in first.messages if each.severity == "warning" or each in shared)
            return NvccResult((), tuple(messages), f"nvcc failed: {shared[0]}")
        return second if second.errors or not second.failure else first
    return first


def compile_usage(request: CompileRequest, time_limit: float = TIME_LIMIT) -> list[Compiled]:
    """For a caller that has no use for messages. Raises NvccError if the file does not compile, too."""
    compiled = compile_file(request, time_limit)
    if compiled.failure:
        raise NvccError(compiled.failure)
    return list(compiled.usages)


def _permissive(request: CompileRequest, failed: NvccResult) -> CompileRequest:
    needs_linking = any(_NEEDS_LINKING.search(str(text)) for text in (failed.failure, *failed.errors))
    flags = (*request.code_flags, *_PERMISSIVE_FLAGS, *["-rdc=true"] * needs_linking)
    return request._replace(
        standard=request.standard or "c++20",
        targets=request.targets or (_RECENT_TARGET,),
        code_flags=tuple(dict.fromkeys(flags)),
    )


def _compile(request: CompileRequest, time_limit: float, cancelled: Callable[[], bool]) -> NvccResult:
    try:
        with scratch_folder() as scratch:
            run = partial(run_nvcc, scratch=scratch, time_limit=time_limit, cancelled=cancelled)
            supported = run(["--list-gpu-code"])[1].split() if request.targets else []
            flags = [*_target_flags(request.targets, supported), *_source_flags(request, scratch)]
            # `-cuda` stops before the host's compiler. `-fatbin` would miss a device function that the host calls.
            status, output = run([*flags, "-Xptxas=-v", "-cuda", "-o", "out"])
            compiled = NvccResult(tuple(parse_usage(output)), parse_messages(output, scratch))
    except OSError as error:
        raise NvccError(f"nvcc could not be run: {reason(error)}") from None
    if not status:
        return compiled
    lines = output.strip().splitlines() or [f"exit status {status}"]
    causes = (*compiled.errors, *(line for line in lines if "error" in line or "fatal" in line), lines[-1])
    return NvccResult((), compiled.messages, f"nvcc failed: {str(causes[0]).strip()}")


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="cuda-lsp-")


def _header_folders(workspace: Workspace, path: str) -> Iterator[str]:
    """The include paths that lead nvcc to the headers which we found by their names alone."""
    project = workspace.project(path)
    if (source := project.source(path)) is None:
        return
    graph = project.includes(source)
    for file in (source, *graph.closure(source)):
        for directive, header in graph.direct(file).items():
            name, is_quoted = spelling(directive) or ("", False)
            tail = os.sep + os.path.normpath(name)
            is_beside = is_quoted and header.path == os.path.normpath(os.path.join(os.path.dirname(file.path), name))
            if not is_beside and header.path.endswith(tail):
                yield header.path.removesuffix(tail)


def _target_flags(targets: Sequence[Target], supported: Sequence[str]) -> list[str]:
    names = [target.name for target in targets if Target(target.number).name in supported]
    if targets and not names:
        raise NvccError(f"this nvcc builds for none of the targets ({', '.join(target.name for target in targets)})")
    return [f"-gencode=arch={name.replace('sm_', 'compute_')},code={name}" for name in names]


def _source_flags(request: CompileRequest, scratch: str) -> list[str]:
    """What cannot be put on nvcc's command line safely reaches it through a link or a file in `scratch`."""

    def link(target: str, name: str) -> str:
        os.symlink(target, os.path.join(scratch, name))
        return name

    flags = [f"-std=c{standard[1]}"] if (standard := _STANDARD.fullmatch(request.standard)) else []
    flags += request.code_flags
    for index, folder in enumerate(request.include_paths):
        flags.append(f"-I{folder if _PLAIN.fullmatch(folder) else link(folder, f'include{index}')}")
    lines = []
    for name, value in request.defines:
        if _PLAIN.fullmatch(f"{name}={value}"):
            flags.append(f"-D{name}={value}")
        else:
            lines.append(f"#define {name} {value}")
    lines += (f'#include "{header}"' for header in request.pre_includes)
    if not lines and _PLAIN.fullmatch(request.path) and _PLAIN.fullmatch(os.path.realpath(request.path)):
        return [*flags, "-x", "cu", request.path]
    folder, name = os.path.split(request.path)
    with open(os.path.join(scratch, "main.cu"), "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write("\n".join([*lines, f'#include "{link(folder, "source")}/{name}"', ""]))
    return [*flags, "main.cu"]


def run_nvcc(
    arguments: Sequence[str], scratch: str, time_limit: float, cancelled: Callable[[], bool] = lambda: False
) -> tuple[int, str]:
    """Returns nvcc's exit status and all that it printed, in English."""
    command = [find_nvcc(), *arguments]
    switches.dump("ptxas_verbose", shlex.join(command))
    deadline = time.monotonic() + time_limit
    with subprocess.Popen(
        command,
        cwd=scratch,
        env={**os.environ, "TMPDIR": scratch, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=0.1)[0].decode(errors="replace")
                    break
                if cancelled():
                    raise NvccError("the compile was cancelled")
                if time.monotonic() > deadline:
                    raise NvccError(f"nvcc took longer than the limit of {time_limit:g} s")
        except BaseException:
            _kill_with_children(process)
            raise
    switches.dump("ptxas_verbose", output)
    return process.returncode, output


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
