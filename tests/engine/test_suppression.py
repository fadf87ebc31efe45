import re

import pytest

from cuda_lsp import check_source
from cuda_lsp.engine.suppression import apply_suppressions, suppression_edit
from cuda_lsp.findings import Finding
from cuda_lsp.fixes.apply import apply_edits
from tests.support.command import cuda_lsp, write

RULE = "unchecked-launch"
OURS = f"cuda-lsp: ignore[{RULE}]"
ACTIVE = frozenset({RULE, "unused-suppression"})


def left(text):
    """Every word `hidden` or `shown` is a finding."""
    data = text.encode()
    findings = [Finding("a", *at.span(), RULE, "warning", at[0].decode()) for at in re.finditer(b"hidden|shown", data)]
    return apply_suppressions("a", data, findings, ACTIVE)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        f"shown();\nhidden(); // {OURS} it is checked elsewhere, größe\nshown();",
        f"shown();\nhidden(1,\n  2); // {OURS}\nshown();",
        f"shown();\n// {OURS}\n// More.\n\nfirst(1,\n  hidden);\nshown();",
        f"// {OURS}\nDISPATCH(x, [&] {{\n  a();\n  hidden();\n}});\nshown();",
        f"shown();\nDISPATCH(x, [&] {{\n  hidden();\n}}); // {OURS}",
        f"// {OURS}\ntemplate <int N>\nvoid hidden() {{\n  shown();\n}}",
        f"#define A \\\n  /* {OURS} */ \\\n  hidden()\nshown();",
        f"#define A shown()\nhidden(); // {OURS}",
        f"// {OURS}\n#define A a(); hidden()\nshown();",
        f"/* {OURS} */ hidden();\nshown();",
        f"hidden();\n// cuda-lsp: ignore-file[block-size-limit, {RULE}]\nhidden();",
        f"hidden(); // NOLINT(misc-other, {RULE})\nshown(); // NOLINT\nshown(); // NOLINT(misc-other)",
        f"// NOLINTNEXTLINE({RULE})\nhidden();\nshown();",
        f"shown();\n// NOLINTBEGIN({RULE})\nhidden();\nhidden();\n// NOLINTEND({RULE})\nshown();",
        f'shown("// {OURS}");',
        "shown(); // cuda-lsp: ignore[block-size-limit]",
        f"a(); // NOLINT({RULE})\nshown();",
        f"a(); // cuda-lsp: ignore[{RULE}, unused-suppression]",
    ],
)
def test_what_a_comment_covers(text, newline):
    assert [finding.message for finding in left(text.replace("\n", newline))] == ["shown"] * text.count("shown")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        (f"a();  // {OURS} why\nb();", "a();\nb();"),
        (f"a();\n  // {OURS}\nb();", "a();\nb();"),
        (f"#define A \\\n  /* {OURS} */ \\\n  a()\n", "#define A \\\n  a()\n"),
        (f"a(); // Keep this. {OURS}\n", "a(); // Keep this. \n"),
        (f"a(); // cuda-lsp: ignore[{RULE}, block-size-limit] why", "a(); // cuda-lsp: ignore[block-size-limit] why"),
    ],
)
def test_an_unused_one_is_reported_and_removed(text, fixed, newline):
    text, fixed = text.replace("\n", newline), fixed.replace("\n", newline)
    (finding,) = left(text)
    assert finding.rule == "unused-suppression"
    assert apply_edits(text.encode(), finding.fixes[0].edits).decode() == fixed


def test_nolint_takes_patterns():
    text = """
        hidden(); // NOLINT(*)
        hidden(); // NOLINT(google-*, unchecked-*)
        shown(); // NOLINT(byte-*, -*)
        shown(); // NOLINT(unchecked-launc?*)
        // NOLINTBEGIN(*-launch)
        hidden();
        // NOLINTEND(*-launch)
        shown();"""
    assert [finding.message for finding in left(text)] == ["shown"] * 3


def test_a_misspelt_or_missing_rule_is_reported():
    assert f"did you mean `{RULE}`" in left("a(); // cuda-lsp: ignore[uncheked-launch]")[0].message
    assert "names no rule" in left("a(); // cuda-lsp: ignore")[0].message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{\r\n\tif (a) shown();\r\n}", f"{{\r\n\t// {OURS}\r\n\tif (a) shown();\r\n}}"),
        ("#define A \\\n  shown(); \\\n  b()\n", f"#define A \\\n  /* {OURS} */ \\\n  shown(); \\\n  b()\n"),
        ("#define A shown()\n", f"// {OURS}\n#define A shown()\n"),
        ("/* a\n b */ shown();", f"/* a\n b */ /* {OURS} */ shown();"),
        ("// cuda-lsp: ignore[block-size-limit]\nshown();", f"// cuda-lsp: ignore[block-size-limit, {RULE}]\nshown();"),
        ("case 1: a(); shown();", f"// {OURS}\ncase 1: a(); shown();"),
    ],
)
def test_the_inserted_comment_silences_the_finding(text, expected):
    assert apply_edits(text.encode(), [suppression_edit("a", text.encode(), left(text)[0])]).decode() == expected
    assert left(expected) == []


@pytest.mark.parametrize("rule", ["nvcc-warning", "nvcc-error", "missing-header", "register-spill"])
def test_one_for_a_finding_of_nvcc_is_not_called_unused(rule):
    source = "__global__ void k() {\n  int x; // cuda-lsp: ignore[%s]\n}\n"
    assert [each.rule for each in check_source(source % RULE)] == ["unused-suppression"]
    assert check_source(source % rule) == []


LAUNCHED = "void run() { float *a, *b; cudaMalloc(&a, 400); cudaMalloc(&b, 200); k<<<1, 256>>>(a, b); }"
MERGED = {
    "barriers in one loop": (
        "divergent-barrier",
        "for (int i = t / 32; i < 11; i += 8) {\n__syncthreads(); FIRST\ns[t] = 1;\n__syncthreads(); OTHER\n}\na[0] = s[t];",
    ),
    "calls in one branch": ("divergent-barrier", "if (t < 64) {\nwait(); FIRST\nwait(); OTHER\n}\na[0] = 1;"),
    "the branch itself": ("divergent-barrier", "if (t < 64) { OTHER\nwait(); FIRST\n}\na[0] = 1;"),
    "overruns of one array": ("out-of-bounds", "int v[4];\nv[4] = 0; FIRST\nv[5] = 0; OTHER"),
    "overruns of two buffers": ("out-of-bounds", "a[t] = 0; FIRST\nb[t] = 0; OTHER"),
    "races between two barriers": (
        "missing-barrier",
        "__shared__ float r[256];\ns[t] = t;\nr[t] = t;\na[t] = s[255 - t]; FIRST\nb[t] = r[255 - t]; OTHER",
    ),
}


def rules_left(rule, body, first, other):
    comment = f"// cuda-lsp: ignore[{rule}]"
    body = body.replace("FIRST", comment * first).replace("OTHER", comment * other)
    head = "__device__ void wait() { __syncthreads(); }\n__global__ void k(float* a, float* b) {"
    source = f"{head}\n__shared__ float s[256];\nint t = threadIdx.x;\n{body}\n}}\n{LAUNCHED}"
    return [each.rule for each in check_source(source, select=[rule, "unused-suppression"])]


@pytest.mark.parametrize(("rule", "body"), MERGED.values(), ids=MERGED)
def test_a_comment_on_another_place_of_a_finding_is_used_and_hides_nothing(rule, body):
    assert rules_left(rule, body, first=False, other=False) == [rule]
    assert rules_left(rule, body, first=False, other=True) == [rule]
    assert rules_left(rule, body, first=True, other=True) == []
    assert rules_left(rule, f"{body}\nt = 0; OTHER", first=True, other=True) == ["unused-suppression"]


def test_a_comment_on_the_second_launch_that_shows_a_fault_is_used():
    comment = "// cuda-lsp: ignore[out-of-bounds]"
    kernel = f"__global__ void k() {{\n__shared__ int s[8];\ns[threadIdx.x * 2 + 1] = 0; {comment}\n}}\n"
    launches = f"void one() {{ k<<<1, 5>>>(); }}\nvoid two() {{\nk<<<1, 6>>>(); {comment}\n}}"
    assert check_source(kernel + launches, select=["out-of-bounds", "unused-suppression"]) == []


def test_an_unused_comment_fails_a_run_only_if_that_is_asked_for(tmp_path):
    write(tmp_path, {"a.cu": f"__global__ void k() {{}}  // {OURS}\n"})
    assert cuda_lsp(tmp_path, "--check").returncode == 0
    write(tmp_path, {"cuda-lsp.toml": 'severity = { unused-suppression = "warning" }'})
    assert cuda_lsp(tmp_path, "--check").returncode == 1
