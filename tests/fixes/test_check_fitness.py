"""Which check a launch gets, by its place."""

import pytest

from tests.support.marked import Memory

EXITS = "#define EXITS(call) if ((call) != cudaSuccess) exit(1)\nvoid e() { L; EXITS(cudaGetLastError()); }\n"
THROWS = "#define THROWS(call) if ((call) != cudaSuccess) throw 1\nvoid e() { L; THROWS(cudaGetLastError()); }\n"
WAITS = "inline void waits() { cudaDeviceSynchronize(); if (cudaGetLastError()) abort(); }\nvoid e() { L; waits(); }\n"
OURS, RETURN, UNSAFE = "CUDA_CHECK_LAUNCH", "if", "unsafe"


def chosen(sources):
    """The first word of the check for the one unchecked launch `L`."""
    named = {"main.cu": sources} if isinstance(sources, str) else sources
    texts = {name: text.replace("L;", "k<<<1, 1>>>();") for name, text in named.items()}
    (finding,) = Memory(texts, "unchecked-launch").findings()
    fix = finding.fixes[0]
    return fix.title.removeprefix("Check the launch with ").partition("(")[0].strip() if fix.safe else UNSAFE


@pytest.mark.parametrize(
    ("source", "check"),
    [
        (WAITS + "void f() { L; }", "waits"),
        (WAITS + "void f(cudaStream_t s) { k<<<1, 1, 0, s>>>(); }", OURS),
        (WAITS + "void f() { L; }\nvoid g() { cudaStreamBeginCapture(s, m); f(); }", OURS),
        (THROWS + "void f() { L; }", "THROWS"),
        (THROWS + "void f() noexcept { L; }", OURS),
        (THROWS + "void f() noexcept(false) { L; }", "THROWS"),
        (THROWS + "void f() { [] () noexcept { L; }(); }", OURS),
        (THROWS + "struct S { ~S() { L; } };", OURS),
        (THROWS + "void f() { L; }\nS::~S() { f(); }", OURS),
        (THROWS + 'extern "C" void f() { L; }', OURS),
        (EXITS + "cudaError_t f() { L; return cudaSuccess; }", RETURN),
        (EXITS + "int f() { L; return cudaDeviceSynchronize(); }", RETURN),
        (EXITS + "int f() { L; return 0; }", "EXITS"),
        (EXITS + "cudaError_t f() { EXITS(cudaMalloc(&p, 4)); L; return cudaSuccess; }", "EXITS"),
        (EXITS + "bool f() { L; if (cudaDeviceSynchronize() != cudaSuccess) return false; return true; }", UNSAFE),
        (EXITS + "Status f() { L; return {}; }", UNSAFE),
        (EXITS + "void f() { L; }\ncudaError_t g() { f(); return cudaSuccess; }", UNSAFE),
        ("cudaError_t f() { L; cudaFree(p); return cudaSuccess; }", UNSAFE),
        ("cudaError_t f() { each([&] { L; }); return cudaSuccess; }", UNSAFE),
        ("#include <torch/extension.h>\n" + EXITS + "void f() { L; }", "C10_CUDA_KERNEL_LAUNCH_CHECK"),
        ("#include <torch/extension.h>\nstruct S { ~S() { L; } };", UNSAFE),
        ("#include <torch/csrc/stable/tensor.h>\nvoid f() { L; }", "STD_CUDA_KERNEL_LAUNCH_CHECK"),
        ("#ifdef BRIDGE\n#include <torch/extension.h>\n#endif\nvoid f() { L; }", "CUDA_THROW_ON_LAUNCH_ERROR"),
        ("#include <pybind11/pybind11.h>\n" + EXITS + "void f() { L; }", "CUDA_THROW_ON_LAUNCH_ERROR"),
        ("void f() { if (cudaMalloc(&p, 4) != cudaSuccess) throw 1; L; }", "CUDA_THROW_ON_LAUNCH_ERROR"),
        ("#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif\nvoid f() { L; }", UNSAFE),
        ("#include <Python.h>\nvoid f() { L; }", UNSAFE),
        ("namespace n { void ok(cudaError_t); void e() { L; ok(cudaGetLastError()); } }\nvoid f() { L; }", "n::ok"),
        ("void ok(cudaError_t);\nvoid e() { L; ok(cudaGetLastError()); }\nvoid f(bool ok) { L; }", OURS),
    ],
)
def test_the_check_suits_its_place(source, check):
    assert chosen(source) == check


def test_a_binding_in_another_file_makes_an_extension():
    binding = '#include <pybind11/pybind11.h>\nvoid f();\nPYBIND11_MODULE(x, m) { m.def("f", &f); }'
    assert chosen({"main.cu": "void f() { L; }", "bind.cpp": binding}) == "CUDA_THROW_ON_LAUNCH_ERROR"


def test_an_example_program_does_not_make_an_extensions_library_its_own():
    library, example = {"main.cu": "void f() { L; }"}, "void f();\nint main() { f(); }"
    operator = "#include <pybind11/pybind11.h>\nvoid f();\nvoid op() { f(); }"
    assert chosen({**library, "example.cpp": example, "op.cpp": operator}) == "CUDA_THROW_ON_LAUNCH_ERROR"
    assert chosen({**library, "example.cpp": "#include <pybind11/embed.h>\n" + example}) == OURS


@pytest.mark.parametrize(
    ("earlier", "check"),
    [
        ("cudaMalloc(&p, n);", OURS),
        ("if (cudaMalloc(&p, n) != cudaSuccess) cudaMallocManaged(&p, n);", UNSAFE),
        ("if (cudaMalloc(&p, n) != cudaSuccess) { cudaGetLastError(); cudaMallocManaged(&p, n); }", OURS),
        ("if (cudaMalloc(&p, n) != cudaSuccess) return;", OURS),
        ("cudaError_t e = cudaMalloc(&p, n); if (e) exit(1);", OURS),
        ("cudaError_t e = cudaMalloc(&p, n); if (e) n = 0;", UNSAFE),
        ("while (cudaMalloc(&p, n) != cudaSuccess) n /= 2;", UNSAFE),
        ("bool pinned = cudaHostRegister(p, n, 0) == cudaSuccess; use(pinned);", UNSAFE),
        (
            "auto e = cudaDeviceEnablePeerAccess(1, 0); if (e && e != cudaErrorPeerAccessAlreadyEnabled) abort();",
            UNSAFE,
        ),
        ("cudaDeviceEnablePeerAccess(1, 0);", UNSAFE),
        ("cudaDeviceEnablePeerAccess(1, 0); (void)cudaGetLastError();", OURS),
        ("(void)cudaFree(p);", UNSAFE),
        ("if (!fits(n)) n = 1;", UNSAFE),
        ("if (!fits(n)) abort();", OURS),
    ],
)
@pytest.mark.parametrize("shape", ["void f() {{ {} L; }}", "void f() {{ L; }}\nvoid g() {{ {} f(); }}"])
def test_the_launch_is_not_blamed_for_a_tolerated_error(earlier, shape, check):
    assert chosen("bool fits(int n) { return cudaMalloc(&p, n) == cudaSuccess; }\n" + shape.format(earlier)) == check


@pytest.mark.parametrize(
    ("name", "extra", "check"),
    [
        ("errors.h", "", "OK"),
        ("testing.h", "", OURS),
        ("errors.h", "#include <gtest/gtest.h>\n", OURS),
        ("errors.h", "int failures() { return 0; }\n", OURS),
    ],
)
def test_a_header_is_borrowed_only_if_it_changes_nothing_else(name, extra, check):
    header = extra + "#define OK(call) if ((call) != cudaSuccess) abort()\n"
    user = f'#include "{name}"\nvoid a() {{ L; OK(cudaGetLastError()); }}'
    assert chosen({name: header, "a.cu": user, "b.cu": "void b() { L; }"}) == check


def test_a_file_that_is_included_inside_a_namespace_gains_no_include():
    files = {"part.cuh": "void f() { k<<<1, 1>>>(); }", "a.cu": 'namespace n {\n#include "part.cuh"\n}'}
    assert Memory(files, "unchecked-launch").findings()[0].fixes == ()


def test_a_check_that_is_named_like_the_runtime_must_be_declared_too():
    user = "void cudaCheck(cudaError_t e) { if (e) abort(); }\nvoid a() { L; cudaCheck(cudaGetLastError()); }"
    assert chosen({"a.cu": user, "b.cu": "void b() { L; }"}) == OURS


def test_a_macro_that_repeats_its_argument_only_peeks():
    macro = "#define OK(call) if ((call) != cudaSuccess) puts(cudaGetErrorString(call))\n"
    source = "#include <cstdio>\n" + macro + "void f() { OK(cudaMalloc(&p, 4)); k<<<1, 1>>>(); }"
    assert Memory(source, "unchecked-launch").findings()[0].fixes[0].title.endswith("OK(cudaPeekAtLastError());")


@pytest.mark.parametrize(("granted", "check"), [("n", OURS), ("most", UNSAFE)])
def test_an_opt_in_is_tolerated_only_if_the_launch_can_do_without_it(granted, check):
    opt_in = f"cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, {granted});"
    assert chosen(f"void f(int n, int most) {{ {opt_in} k<<<1, 1, n>>>(); }}") == check
