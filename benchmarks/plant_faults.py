"""Plants faults in copies of real CUDA programs, one at a time, and counts how many are found.

    python benchmarks/plant_faults.py ~/checkouts/cuda-samples
    python benchmarks/plant_faults.py ~/checkouts/cuda-samples --programs 60 --seed 2

The faults are a swapped direction, a host pointer passed to a kernel, and a device pointer read on the host. Their
places are drawn from the text alone, so that what the checker can follow has no say in them. A fault counts as found
if its rule reports something that it did not report before. The checkout is only read.
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cuda_lsp.batch.api import check_paths
from cuda_lsp.batch.terminal import printable
from cuda_lsp.syntax.lexer import mask

SOURCES = (".cu", ".cuh", ".cpp", ".c", ".h", ".hpp")
OPPOSITE = {"HostToDevice": "DeviceToHost", "DeviceToHost": "HostToDevice"}
_POINTER = r"\s*(?:\([\w\s]+\*\))?\s*([\w.>-]+)\s*"
COPY = re.compile(rf"\bcudaMemcpy(?:Async)?\({_POINTER},{_POINTER},[^;]*?cudaMemcpy(HostToDevice|DeviceToHost)[^;]*;")
LAUNCH = re.compile(r">>>\s*\([^;]*;")


class Fault(NamedTuple):
    start: int
    end: int
    text: str


def swapped_directions(code: str) -> Iterator[Fault]:
    for found in re.finditer(r"(?<=cudaMemcpy)(?:HostToDevice|DeviceToHost)\b", code):
        yield Fault(*found.span(), OPPOSITE[found[0]])


def host_and_device(copy: re.Match[str]) -> tuple[str, str]:
    return (copy[2], copy[1]) if copy[3] == "HostToDevice" else (copy[1], copy[2])


def host_pointers(code: str) -> Iterator[Fault]:
    """A launch gets the pageable end of one of its argument's copies, if the function has named that before."""
    pinned = set(re.findall(r"cuda(?:MallocHost|HostAlloc|MallocManaged|HostRegister)\([^,]*?([\w.>-]+)\)?\s*,", code))
    twins = {device: host for host, device in map(host_and_device, COPY.finditer(code)) if host not in pinned}
    for launch in LAUNCH.finditer(code):
        before = code[code.rfind("\n}", 0, launch.start()) + 1 : launch.start()]
        for argument in re.compile(r"[\w.]+(?:->\w+)*(?=\s*[,)])").finditer(code, *launch.span()):
            host = twins.get(argument[0])
            if host and re.search(rf"\b{re.escape(host)}\b", before):
                yield Fault(*argument.span(), host)


def device_reads(code: str) -> Iterator[Fault]:
    """After a copy, the host prints the first byte of its device end."""
    for copy in COPY.finditer(code):
        yield Fault(copy.end(), copy.end(), f' printf("%d", ((char *){host_and_device(copy)[1]})[0]);')


KINDS: dict[str, Callable[[str], Iterator[Fault]]] = {
    "memcpy-direction": swapped_directions,
    "host-pointer-in-kernel": host_pointers,
    "host-access-to-device-memory": device_reads,
}


def code_of(path: Path) -> str:
    """Without comments and strings, one character for each byte."""
    return mask(path.read_bytes())


def copy_program(checkout: Path, program: Path, folder: Path) -> Path:
    """With the sources beside it, and the headers that the samples share."""
    for directory in (checkout / "Common", program.parent):
        for path in directory.glob("*"):
            if path.suffix in SOURCES:
                shutil.copyfile(path, folder / path.name)
    return folder / program.name


def is_found(path: Path, rule: str, fault: Fault) -> bool:
    original, before = path.read_bytes(), len(check_paths(path, select=rule))
    path.write_bytes(original[: fault.start] + fault.text.encode() + original[fault.end :])
    after = len(check_paths(path, select=rule))
    path.write_bytes(original)
    return after > before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of NVIDIA's cuda-samples")
    parser.add_argument("--programs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    files = sorted(options.checkout.rglob("*.cu"))
    fit = [path for path in files if LAUNCH.search(code := code_of(path)) and COPY.search(code)]
    if not 0 < options.programs <= len(fit):
        sys.exit(f"{options.checkout} has {len(fit)} files that copy and launch; {options.programs} were asked for")
    chance, planted, found = random.Random(options.seed), Counter[str](), Counter[str]()
    for program in chance.sample(fit, options.programs):
        code = code_of(program)
        with tempfile.TemporaryDirectory() as folder:
            copy = copy_program(options.checkout, program, Path(folder))
            for rule, places in KINDS.items():
                if faults := list(places(code)):
                    fault = chance.choice(faults)
                    planted[rule] += 1
                    if is_found(copy, rule, fault):
                        found[rule] += 1
                    else:
                        line = program.read_bytes().count(b"\n", 0, fault.start) + 1
                        print(printable(f"missed {rule} at {program.relative_to(options.checkout)}:{line}"))
    for rule in KINDS:
        print(f"{rule}: {found[rule]} of {planted[rule]}")
    print(f"in all: {found.total()} of {planted.total()} ({found.total() / planted.total():.0%})")


if __name__ == "__main__":
    main()
