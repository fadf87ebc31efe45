"""Small projects on disk, and the real command run on them."""

import json
import os
import subprocess
import sys
from pathlib import Path

COMMAND = (sys.executable, "-m", "cuda_lsp")
KERNEL = "#include <cuda_runtime.h>\n__global__ void step(int* p) { *p = 1; }\n"
UNCHECKED = KERNEL + "void run(int* p) {\n  step<<<1, 32>>>(p);\n}\n"
CHECKED = KERNEL + "cudaError_t run(int* p) {\n  step<<<1, 32>>>(p);\n  return cudaGetLastError();\n}\n"


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def cuda_lsp(folder, *arguments, env=None, **options):
    options = {"text": True, "capture_output": True, "timeout": 120} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], cwd=folder, env={**os.environ, **(env or {})}, **options)


def report(folder, *arguments, **options):
    """The JSON report of a run in which every file could be checked."""
    process = cuda_lsp(folder, "--check", "--format", "json", *arguments, **options)
    assert process.returncode in (0, 1), process.stderr
    assert not process.stderr
    return json.loads(process.stdout)


def places(folder, *arguments, **options):
    return [(each["path"], each["line"], each["rule"]) for each in report(folder, *arguments, **options)]


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    command = ["git", *identity, "-c", f"core.excludesFile={os.devnull}", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
