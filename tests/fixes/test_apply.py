from cuda_lsp.findings import Edit, Fix
from cuda_lsp.fixes.apply import apply_edits, merge

TEXTS = {"a": b"int a = 1;\nint b = 2;\n", "h": b"int h;\n"}


def applied(*fixes):
    merged = merge([Fix("", True, tuple(Edit(*edit) for edit in edits)) for edits in fixes])
    return {path: apply_edits(TEXTS[path], edits) for path, edits in merged.items()}


def test_equal_edits_apply_once():
    helper = ("h", 0, 0, "int helper;\n")
    assert applied([helper, ("a", 8, 9, "3")], [helper, ("a", 19, 20, "4")]) == {
        "a": b"int a = 3;\nint b = 4;\n",
        "h": b"int helper;\nint h;\n",
    }


def test_lines_that_are_inserted_at_one_place_keep_their_order():
    fixes = [("h", 0, 0, "int y;\n")], [("h", 0, 0, "int x;\n")], [("h", 0, 3, "long")]
    assert applied(*fixes) == {"h": b"int y;\nint x;\nlong h;\n"}


def test_two_fixes_do_not_share_a_bracket():
    fixes = [("a", 8, 8, "("), ("a", 9, 9, " + 1)")], [("a", 8, 8, "("), ("a", 9, 9, " * 2)")]
    assert applied(*fixes) == {"a": b"int a = (1 + 1);\nint b = 2;\n"}


def test_a_fix_that_overlaps_waits_whole():
    assert applied([("a", 4, 9, "c = 3")], [("h", 4, 5, "g"), ("a", 8, 8, "1")]) == {"a": b"int c = 3;\nint b = 2;\n"}
