import json

from tests.support.command import KERNEL, UNCHECKED, cuda_lsp, places, write

OLD = KERNEL + "void run(int* p) {\n  int n = 1;\n  step<<<n, 32>>>(p);\n  n += 1;\n  step<<<n, 32>>>(p);\n}\n"
REFORMATTED = (
    "// A new heading.\r\n\r\n" + KERNEL + "void\nrun( int *p )\n{\n\tint n=1;\n\tstep <<< n, /* threads */\n"
    "\t\t32 >>> (p);\n\tn += 1;\n\tstep<<<n,32>>>(p);\n}\n"
)
BASELINE = ("--baseline", "baseline.json")


def adopt(folder, *paths):
    assert cuda_lsp(folder, "--check", "--write-baseline", "baseline.json", *paths).returncode == 0
    return json.loads((folder / "baseline.json").read_text())


def test_only_new_findings_fail(tmp_path):
    assert len(adopt(write(tmp_path, {"src/a.cu": OLD}))["findings"]) == 2
    assert cuda_lsp(tmp_path, "--check", *BASELINE).returncode == 0
    write(tmp_path, {"src/a.cu": REFORMATTED})
    assert cuda_lsp(tmp_path / "src", "--check", "--baseline", "../baseline.json").returncode == 0
    write(tmp_path, {"src/a.cu": REFORMATTED + "void more(int* p) { step<<<n, 32>>>(p); }\n"})
    assert cuda_lsp(tmp_path, "--check", *BASELINE).returncode == 1
    assert places(tmp_path, *BASELINE) == [("src/a.cu", 14, "unchecked-launch")]


def test_an_identical_fault_is_new_and_is_the_one_reported(tmp_path):
    adopt(write(tmp_path, {"a.cu": OLD}))
    write(tmp_path, {"a.cu": OLD.replace("  n += 1;", "  n += 1;\n  n *= 2;\n  step<<<n, 32>>>(p);\n  n -= 3;")})
    assert places(tmp_path, *BASELINE) == [("a.cu", 8, "unchecked-launch")]


def test_the_file_does_not_change_with_the_layout(tmp_path):
    assert adopt(write(tmp_path, {"a.cu": OLD})) == adopt(write(tmp_path, {"a.cu": REFORMATTED}))


def test_writing_for_one_folder_keeps_the_others(tmp_path):
    adopt(write(tmp_path, {"a/a.cu": UNCHECKED, "b/b.cu": UNCHECKED, "c/c.cu": UNCHECKED}))
    (tmp_path / "c/c.cu").unlink()
    assert [row["path"] for row in adopt(write(tmp_path, {"a/a.cu": KERNEL}), "a")["findings"]] == ["b/b.cu"]


def test_fix_leaves_old_findings_alone(tmp_path):
    adopt(write(tmp_path, {"a.cu": UNCHECKED}))
    write(tmp_path, {"a.cu": UNCHECKED + "void more(int* p) {\n  step<<<2, 32>>>(p);\n}\n"})
    assert cuda_lsp(tmp_path, "--fix", *BASELINE).returncode == 0
    assert len(places(tmp_path)) == 1


def test_what_is_no_baseline_of_ours_is_not_overwritten(tmp_path):
    for text, words in (('{"version": 2}', "version 2"), ("int main() {}", "not a baseline")):
        process = cuda_lsp(write(tmp_path, {"b.json": text}), "--write-baseline", "b.json")
        assert (process.returncode, (tmp_path / "b.json").read_text()) == (2, text)
        assert words in process.stderr
