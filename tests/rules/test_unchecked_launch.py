import pytest

from tests.support.marked import expect

RULE = "unchecked-launch"
PRELUDE = """\
#define OK(call) do { if ((call) != cudaSuccess) abort(); } while (0)
#define CHECK() OK(cudaGetLastError())
__global__ void k() {}
"""
BAD = "/* expect: unchecked-launch */"

BODIES = {
    "goto past the check": f"k<<<1, 1>>>(); {BAD}\n if (n) goto out; CHECK(); out: return;",
    "goto to the check": "k<<<1, 1>>>(); if (n) goto out; n++; out: CHECK();",
    "continue past the check": f"for (int i = 0; i < n; ++i) {{ k<<<1, 1>>>(); {BAD}\n if (i) continue; CHECK(); }}",
    "check in a loop that may not run": f"k<<<1, 1>>>(); {BAD}\n while (n--) CHECK();",
    "check in a do loop": "k<<<1, 1>>>(); do CHECK(); while (n--);",
    "endless loop": f"for (;;) k<<<1, 1>>>(); {BAD}",
    "fall through": "switch (n) { case 0: k<<<1, 1>>>(); case 1: CHECK(); }",
    "break past the check": f"switch (n) {{ case 0: k<<<1, 1>>>(); break; {BAD}\n case 1: CHECK(); }}",
    "throw": "k<<<1, 1>>>(); if (n) throw 1; CHECK();",
    "failing exit": "k<<<1, 1>>>(); if (n) exit(1); CHECK();",
    "normal exit": f"k<<<1, 1>>>(); {BAD}\n exit(EXIT_SUCCESS);",
    "the same condition twice": 'if (n > 0) k<<<1, 1>>>(); puts(""); if (n > 0) CHECK();',
    "a condition that changed": f"if (n > 0) k<<<1, 1>>>(); {BAD}\n n--; if (n > 0) CHECK();",
    "conditional check": f"k<<<1, 1>>>(); {BAD}\n if (n) CHECK();",
    "debug-only check": "k<<<1, 1>>>();\n#ifdef DEBUG\nCHECK();\n#endif",
    "check in the other arm": f"#ifdef A\nk<<<1, 1>>>(); {BAD}\n#else\nCHECK();\n#endif",
    "arms that split a statement": f"#ifdef A\nif (n) {{\n#else\nif (!n) {{ k<<<1, 1>>>(); {BAD}\n#endif\n}}",
    "cast to void": f"k<<<1, 1>>>(); {BAD}\n (void)cudaGetLastError();",
    "stored and never read": f"k<<<1, 1>>>(); {BAD}\n cudaError_t e = cudaGetLastError(); (void)e;",
    "overwritten": f"k<<<1, 1>>>(); {BAD}\n auto e = cudaGetLastError(); e = cudaDeviceSynchronize(); OK(e);",
    "cleared before the check": f"k<<<1, 1>>>(); {BAD}\n cudaGetLastError(); CHECK();",
    "peeked before the check": "k<<<1, 1>>>(); cudaPeekAtLastError(); CHECK();",
    "an earlier failure returns": "k<<<1, 1>>>(); if (cudaDeviceSynchronize() != cudaSuccess) return; CHECK();",
    "stored lambda, then a check": "auto go = [&] { k<<<1, 1>>>(); }; go(); CHECK();",
    "stored lambda, one use unchecked": f"auto go = [&] {{ k<<<1, 1>>>(); }}; {BAD}\n go(); CHECK(); go();",
    "lambda that checks": "auto check = [] { CHECK(); }; k<<<1, 1>>>(); check();",
    "return from a dispatch lambda": 'AT_DISPATCH_ALL_TYPES(n, "f", [&] { k<<<1, 1>>>(); return; }); CHECK();',
    "statements as arguments": f"DISPATCH(n, 0, using T = A<int, 2>; k<<<1, 1>>>();) {BAD}",
    "statements as arguments, checked": "DISPATCH(n, 0, { k<<<1, 1>>>(); })\n CHECK();",
    "loop macro": f"FOR_EACH(i, n) {{ k<<<1, 1>>>(); }} {BAD}",
    "braces in the configuration": f"k<<<1, {{8, 8, 1}}>>>(); {BAD}",
    "unseen check": "k<<<1, 1>>>(); MY_CUDA_KERNEL_LAUNCH_CHECK();",
    "unseen check, bare": "k<<<1, 1>>>(); CUDA_POST_KERNEL_CHECK;",
    "the samples' check": 'k<<<1, 1>>>(); getLastCudaError("k");',
    "unseen macro": f"k<<<1, 1>>>(); CHECK_INPUT(n); {BAD}",
    "ruled out by a constant": "if (sizeof(int) == 2) k<<<1, 1>>>();",
    "another vendor": "#ifdef __HIP_PLATFORM_AMD__\nk<<<1, 1>>>();\n#endif",
    "api result kept": "auto e = cudaLaunchKernel((void*)k, 1, 1, 0); OK(e);",
    "api result dropped": f"cudaLaunchCooperativeKernel((void*)k, 1, 1, 0); {BAD}",
    "a statement that does not parse": f"int x = @ 3; k<<<1, 1>>>(); {BAD}",
    "try": f"try {{ k<<<1, 1>>>(); }} catch (...) {{ CHECK(); }} {BAD}",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_paths(body):
    expect(f"{PRELUDE}void run(int n) {{\n{body}\n}}\n", RULE)


def test_helpers_count_by_what_they_do():
    expect(
        PRELUDE
        + f"""
cudaError_t last() {{ return cudaGetLastError(); }}
void inner(bool debug) {{ if (debug) OK(last()); }}
void outer() {{ inner(true); }}
void check_launch() {{ cudaDeviceSynchronize(); }}
void give_up() {{ puts("no"); exit(2); }}
void a() {{ k<<<1, 1>>>(); outer(); }}
void b() {{ k<<<1, 1>>>(); last(); }} {BAD}
void c() {{ k<<<1, 1>>>(); check_launch(); }} {BAD}
void d(int n) {{ k<<<1, 1>>>(); if (n) {{ give_up(); return; }} CHECK(); }}
""",
        RULE,
    )


def test_callers_across_files_and_levels():
    files = {
        "api.h": PRELUDE + "void good(); void mixed(); void bound();",
        "kernels.cu": f"""\
#include "api.h"
static void deep() {{ k<<<1, 1>>>(); }}
void good() {{ deep(); }}
void mixed() {{ k<<<1, 1>>>(); }} {BAD}
void bound() {{ k<<<1, 1>>>(); }} {BAD}
""",
        "user.cpp": """\
#include "api.h"
void careful() { good(); mixed(); bound(); CHECK(); }
void careless() { mixed(); }
PYBIND11_MODULE(ops, m) { m.def("bound", &bound); }
""",
    }
    mixed = expect(files, RULE)[0]
    assert "`careless`" in mixed.message
    assert "careful" not in mixed.message


def test_a_namesake_in_another_program_is_no_caller():
    expect(
        {
            "a/main.cu": PRELUDE + f"void run() {{ k<<<1, 1>>>(); }} {BAD}",
            "b/main.cu": PRELUDE + "void run() { k<<<1, 1>>>(); }\nint main() { run(); CHECK(); }",
        },
        RULE,
    )


def test_recursion_and_functors():
    expect(
        PRELUDE
        + f"""
void pong(int n);
void ping(int n) {{ k<<<1, 1>>>(); if (n) pong(n - 1); }} {BAD}
void pong(int n) {{ ping(n); }}
template <int N> struct Functor {{ static void run() {{ k<<<N, 1>>>(); }} }};
void dispatching(int n) {{ Dispatch<Functor, 1, 8>(n); CHECK(); }}
""",
        RULE,
    )


def test_a_macro_in_a_header_is_judged_by_its_uses_elsewhere():
    header = PRELUDE + f"#define GOOD() k<<<1, 1>>>()\n#define POOR() k<<<2, 1>>>() {BAD}\n"
    expect({"go.cuh": header, "a.cu": '#include "go.cuh"\nvoid a() { GOOD(); CHECK(); POOR(); }'}, RULE)


def test_macros_that_define_functions():
    expect(PRELUDE + f"#define DEFINE(name) void run_##name() {{ k<<<1, 1>>>(); }} {BAD}\nDEFINE(a)\nDEFINE(b)\n", RULE)


def test_fragments_need_the_check_at_once():
    expect(f"k<<<1, 1>>>(a);\nC10_CUDA_KERNEL_LAUNCH_CHECK();\nk<T><<<1, 1>>>(b); {BAD}\nother();\n", RULE)


def test_immediate_policy():
    body = f"""
void run(int n) {{
  if (n) {{ k<<<1, 1>>>(); }} {BAD}
  CHECK();
  k<<<1, 1>>>();
  if (cudaGetLastError() != cudaSuccess) abort();
  k<<<1, 1>>>(); {BAD}
  if (n) CHECK();
}}"""
    expect(PRELUDE + body, RULE, launch_check="immediate")


def test_a_configured_check_counts():
    expect("__global__ void k() {}\nvoid run() { k<<<1, 1>>>(); AFTER(); }", RULE, check_macros=("AFTER",))


@pytest.mark.parametrize("typing", ["if (n) {", "f(n,", "k<<<1,", "{ { {", "int a[", '"text', "for (int i = 0;"])
def test_half_typed_code_hides_nothing_else(typing):
    launcher = "void {}() {{\n  k<<<1, 1>>>(); " + BAD + "\n}}\n"
    expect(PRELUDE + launcher.format("a") + f"void b(int n) {{\n  {typing}\n}}\n" + launcher.format("c"), RULE)
    method = "  void {}() {{\n    k<<<1, 1>>>(); " + BAD + "\n  }}\n"
    expect(f"{PRELUDE}struct S {{\n  void b(int n) {{\n    {typing}\n  }}\n{method.format('c')}}};\n", RULE)


def test_a_launcher_that_is_handed_out_is_not_blamed_on_those_who_fetch_it():
    getter = "void a() {{ k<<<1, 1>>>(); }} {}\nauto choose() {{ return a; }}\n"
    users = "void now() { choose()(); CHECK(); }\nauto later() { return choose(); }\n"
    expect(PRELUDE + getter.format("") + users, RULE)
    expect(PRELUDE + getter.format(BAD) + users.replace("CHECK();", ""), RULE)


def test_callers_through_a_template_s_parameter():
    launcher = "struct Fast {{ static void go() {{ k<<<1, 1>>>(); }} int a(); int b() {{}} int c() {{}} }}; {}\n"
    expect(PRELUDE + launcher.format("") + "template <class T> void run() { T::go(); CHECK(); }", RULE)
    expect(PRELUDE + launcher.format(BAD) + "template <class T> void run() { T::go(); }", RULE)


@pytest.mark.parametrize("namesake", ["__device__ void f(int v) { lib::reduce(v); }", "struct O { bool reduce = 0; };"])
def test_what_only_shares_a_launcher_s_name_is_no_caller(namesake):
    expect(PRELUDE + "void reduce(int n) { k<<<1, 1>>>(); }\nvoid run() { reduce(1); CHECK(); }\n" + namesake, RULE)


def test_launches_in_hip_sources_are_judged_too():
    text = "__global__ void k() {{}}\nvoid run() {{ k<<<1, 1>>>(); {}(); }} {}\n"
    sources = {"a.cpp": text.format("hipDeviceSynchronize", BAD), "b.cpp": text.format("cudaDeviceSynchronize", BAD)}
    expect(sources | {"c.cu": text.format("return hipGetLastError", "")}, RULE)


def test_a_lambda_s_check_in_one_arm_does_not_cover_the_other():
    body = (
        "void run(int n) {{\n  auto go = [&] {{\n    if (n) {{ k<<<1, 1>>>(); CHECK(); }}\n    else k<<<2, 1>>>(); {}\n"
    )
    body += "  }};\n  go();\n  {}\n}}\n"
    expect(PRELUDE + body.format(BAD, ""), RULE)
    expect(PRELUDE + body.format("", "CHECK();"), RULE)


def test_macros_that_stand_for_each_other_in_different_builds():
    names = "#ifdef BOARD\n#define fopen board_fopen\n#else\n#define board_fopen fopen\n#endif\n"
    expect(f'{PRELUDE}{names}void save() {{ fopen("a"); }}\nvoid f() {{ k<<<1, 1>>>(); {BAD}\n save(); }}', RULE)


@pytest.mark.parametrize(
    "helper",
    [
        "void finish() { verify(); }",
        "#define CALL(f) f()\nvoid finish() { CALL(verify); }",
        "#define done verify\nvoid finish() { done(); }",
        "#define INNER(f) f()\n#define OUTER() INNER(verify)\nvoid finish() { OUTER(); }",
        "#define MAKE(T, name, P) T name(P) { verify(); }\nMAKE(void, made, void);\nvoid finish() { made(); }",
        "template <int N> void deep() { (verify)(); }\nvoid finish() { deep<(1 + 2)> (); }",
        "void elsewhere();\nvoid finish() { elsewhere(); }",
    ],
)
@pytest.mark.parametrize(("body", "marker"), [("CHECK();", ""), ("", BAD)])
def test_a_check_behind_helpers_and_macros(helper, body, marker):
    main = f"{PRELUDE}void verify() {{ {body} }}\n{helper}\nvoid f() {{ k<<<1, 1>>>(); {marker}\n finish(); }}"
    expect({"main.cu": main, "other.cu": f"{PRELUDE}void elsewhere() {{ {body} }}"}, RULE)


def test_the_host_does_not_check_a_launch_that_a_kernel_makes():
    expect(
        """
        __global__ void child() {}
        __global__ void parent() { child<<<1, 1>>>(); }  // expect: unchecked-launch
        cudaError_t run() { parent<<<1, 1>>>(); return cudaGetLastError(); }
        """,
        "unchecked-launch",
    )


@pytest.mark.parametrize(("body", "marker"), [("OK(cudaPeekAtLastError())", ""), ("OK(cudaStreamQuery(s))", BAD)])
def test_a_header_may_leave_its_check_to_those_that_include_it(body, marker):
    sources = {
        "error.h": f"#define OK(call) if ((call) != cudaSuccess) abort()\n#define LIB_CHECK_CUDA(s) {body}\n",
        "direct.cuh": f"__global__ void k() {{}}\nint main() {{ k<<<1, 1>>>(); LIB_CHECK_CUDA(stream); }} {marker}",
        "helper.cuh": f"""
            __global__ void other() {{}}
            inline void finish() {{ LIB_CHECK_CUDA(stream); }}
            int main() {{ other<<<1, 1>>>(); finish(); }} {marker}""",
    }
    expect(sources, RULE)


@pytest.mark.parametrize(("call", "marker"), [("cudaGetLastError()", ""), ("cudaDeviceSynchronize()", BAD)])
def test_a_source_that_includes_nothing_may_leave_its_check_to_its_includer_too(call, marker):
    sources = {
        "data.h": f"#define LAUNCHERROR(s) if ({call} != cudaSuccess) abort()\n",
        "all.cu": '#include "data.h"\n#include "part.cu"\n',
        "part.cu": f'__global__ void k() {{}}\nvoid run() {{ k<<<1, 1>>>(); LAUNCHERROR("k"); }} {marker}',
    }
    expect(sources, RULE)
