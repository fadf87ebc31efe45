import json

import pytest

from cuda_lsp.workspace.workspace import Workspace
from tests.support.command import write

CMAKE = "CMakeLists.txt"
DEFAULT = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n set(CMAKE_CUDA_ARCHITECTURES 75)\nendif()"
CACHE = "//Help\nCMAKE_CUDA_ARCHITECTURES:STRING=80;89\n"
PRESETS = json.dumps({"configurePresets": [{"cacheVariables": {"CMAKE_CUDA_ARCHITECTURES": {"value": "90a"}}}]})
TWO_TARGETS = """set(CMAKE_CUDA_ARCHITECTURES 75)
set(SOURCES src/a.cu)
add_library(one ${SOURCES})
add_library(two src/b.cu)
"""


def database(command, file="src/a.cu"):
    return json.dumps([{"directory": ".", "file": file, "command": command}])


def settings(folder, files, path="src/a.cu", **overrides):
    workspace = Workspace(overrides, from_flags=True)
    workspace.set_folders([str(write(folder, files))])
    return workspace.settings(str(folder / path))


def targets(*arguments, **overrides):
    found = settings(*arguments, **overrides)
    return " ".join(target.name.removeprefix("sm_") for target in found.targets), found.targets_origin


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("set(CMAKE_CUDA_ARCHITECTURES 75-real 90)", "75 90"),
        ('SET (CMAKE_CUDA_ARCHITECTURES "80;86" CACHE STRING "such as 70")', "80 86"),
        ("# set(CMAKE_CUDA_ARCHITECTURES 75)\n#[[\nset(CMAKE_CUDA_ARCHITECTURES 80)\n]]", ""),
        ("set(CMAKE_CUDA_ARCHITECTURES 75)\nset(CMAKE_CUDA_ARCHITECTURES 80 # not 70\n)", "80"),
        ("set(CMAKE_CUDA_ARCHITECTURES 75)\nset(CMAKE_CUDA_ARCHITECTURES ${UNKNOWN})", ""),
        ("set(A 80 86)\nset(CMAKE_CUDA_ARCHITECTURES ${A})\nlist(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 86)", "80"),
        ("if(A)\nset(CMAKE_CUDA_ARCHITECTURES 75)\nelse()\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 90)\nendif()", "75 90"),
        ("set(CMAKE_CUDA_ARCHITECTURES native)", ""),
        ("set(CMAKE_CUDA_ARCHITECTURES 130)", "130"),
        (TWO_TARGETS + 'set_target_properties(one PROPERTIES CUDA_ARCHITECTURES "86;89" VERSION 80)', "86 89"),
        (TWO_TARGETS + "set_property(TARGET two PROPERTY CUDA_ARCHITECTURES 86)", "75"),
        ("target_compile_options(a PRIVATE -gencode arch=compute_86,code=sm_86)", "86"),
        ('message(STATUS "pass -arch=sm_86")', ""),
        ('set(TORCH_CUDA_ARCH_LIST "8.0 9.0+PTX")', "80 90"),
        ("include(CMakeLists.txt)\nset(A x)\n" + 'set(A "${A}${A}")\n' * 60 + 'set( "unclosed', ""),
    ],
)
def test_cmake(tmp_path, text, expected):
    assert targets(tmp_path, {CMAKE: text}) == (expected, CMAKE if expected else "")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({CMAKE: DEFAULT, "src/" + CMAKE: "set(CMAKE_CUDA_ARCHITECTURES 87)"}, ("87", "src/" + CMAKE)),
        ({CMAKE: "include(cmake/gpu.cmake)", "cmake/gpu.cmake": DEFAULT}, ("75", "cmake/gpu.cmake")),
        ({CMAKE: DEFAULT, "build/CMakeCache.txt": CACHE}, ("80 89", "build/CMakeCache.txt")),
        ({CMAKE: DEFAULT, "build/CMakeCache.txt": CACHE, "CMakePresets.json": PRESETS}, ("90a", "CMakePresets.json")),
        ({CMAKE: "set(CMAKE_CUDA_ARCHITECTURES 75)", "build/CMakeCache.txt": CACHE}, ("75", CMAKE)),
        ({CMAKE: DEFAULT, "CMakePresets.json": "[1"}, ("75", CMAKE)),
        ({CMAKE: DEFAULT, "Makefile": "F = -arch=sm_86"}, ("75", CMAKE)),
        ({CMAKE: DEFAULT, "compile_commands.json": database("nvcc -arch sm_89")}, ("89", "compile_commands.json")),
        (
            {"cuda-lsp.toml": "targets = [8.6]", "compile_commands.json": database("nvcc -arch=sm_89")},
            ("86", "cuda-lsp.toml"),
        ),
        (
            {"build/compile_commands.json": database('nvcc "--generate-code=arch=compute_80,code=[sm_80,sm_86]"')},
            ("80 86", "build/compile_commands.json"),
        ),
        (
            {
                "Makefile": "A = -gencode arch=compute_70,code=sm_70 \\\n"
                " -gencode=arch=compute_80,code=compute_80\n# -arch=sm_60"
            },
            ("70 80", "Makefile"),
        ),
        ({"src/Makefile": "ARCH ?= sm_86\nall:\n\tnvcc -arch=$(ARCH) a.cu"}, ("86", "src/Makefile")),
        (
            {"Makefile": "SMS ?= 75 90\n$(foreach sm,$(SMS),$(eval G += -gencode arch=compute_$(sm),code=sm_$(sm)))"},
            ("75 90", "Makefile"),
        ),
        ({"Makefile": "A = $(A)$(A)\nF = -arch=$(A) -march=native -arch=$(shell query)"}, ("", "")),
        (
            {
                "setup.py": '"""Try -arch=sm_50."""\n'
                'f = ["-gencode", "arch=compute_90a,code=sm_90a", "-arch", "sm_80"]  # -arch=sm_60'
            },
            ("80 90a", "setup.py"),
        ),
        ({"setup.py": 'os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "7.5;8.6+PTX")'}, ("75 86", "setup.py")),
        ({"setup.py": 'os.environ["TORCH_CUDA_ARCH_LIST"] = "9.0a"'}, ("90a", "setup.py")),
    ],
)
def test_where_targets_come_from(tmp_path, files, expected):
    assert targets(tmp_path, files) == expected


def test_the_flag_wins_and_the_environment_comes_last(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.9")
    assert targets(tmp_path, {}) == ("89", "TORCH_CUDA_ARCH_LIST")
    assert targets(tmp_path, {CMAKE: DEFAULT}) == ("75", CMAKE)
    assert targets(tmp_path, {"cuda-lsp.toml": 'targets = ["90"]'}, targets=["sm_80"]) == ("80", "--arch")


@pytest.mark.parametrize(
    ("path", "expected"),
    [("gemm_sm100.cuh", "100"), ("sm90_gemm.cu", "90a"), ("sm_80/a.cu", "80"), ("prism80.cu", "75 90a")],
)
def test_a_file_named_for_an_architecture(tmp_path, path, expected):
    assert targets(tmp_path, {CMAKE: "set(CMAKE_CUDA_ARCHITECTURES 75 90a)"}, path)[0] == expected


def test_include_paths_and_defines_from_the_database(tmp_path):
    entries = [
        {"directory": "build", "file": "../src/a.cu", "command": 'nvcc -DA -D B="1 + 2" -DC -UC --options-file a.rsp'},
        {"directory": ".", "file": "src/b.cu", "arguments": ["nvcc", "-DA", "-DB=4", "-isystem=sys"]},
    ]
    files = {"compile_commands.json": json.dumps(entries), "build/a.rsp": '-I"../my include"'}
    own = settings(tmp_path, files, defines=["A=5"])
    assert (own.include_paths, own.defines) == ((str(tmp_path / "my include"),), {"A": "5", "B": "1 + 2"})
    header = settings(tmp_path, files, "src/a.cuh")
    assert (header.include_paths, header.defines) == ((*own.include_paths, str(tmp_path / "sys")), {"A": "1"})


@pytest.mark.parametrize("text", ["[{", "{}", '[{"file": 1}]'])
def test_a_broken_database_is_reported_and_passed_over(tmp_path, text):
    write(tmp_path, {"compile_commands.json": text, CMAKE: DEFAULT})
    workspace = Workspace()
    assert workspace.settings(str(tmp_path / "a.cu")).targets_origin == CMAKE
    (message,) = workspace.take_messages()
    assert "compile_commands.json" in message
