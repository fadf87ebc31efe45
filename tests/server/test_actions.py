import subprocess
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.uris import to_fs_path

from cuda_lsp.fixes.apply import apply_edits
from cuda_lsp.fixes.comparison import line_edits
from tests.support.lsp import CHECK_MACRO, LITERALS, MODERN, SERVER, UNCHECKED, extended, until

ASSERT = "__global__ void guard(int i, int n) { assert(i < n); }\n"
SEVERAL = ASSERT + UNCHECKED + "void again(float* x) {\n    /* é😀 */ if (x) scale<<<1, 32>>>(x);\n}\n"


def titled(actions, start):
    return next(action for action in actions if action.title.startswith(start))


@pytest.mark.parametrize(
    "capabilities", [MODERN, {"textDocument": {"codeAction": LITERALS}}], ids=["versioned", "plain"]
)
async def test_a_quick_fix_clears_its_finding(unstarted, capabilities):
    editor = await unstarted.start(capabilities)
    buffer = editor.open("a.cu", CHECK_MACRO + UNCHECKED.replace("(x);\n}", "(x); /* é😀 */\n}"))
    fix, *_ = await buffer.actions("scale<<<")
    assert (fix.kind, fix.is_preferred) == ("quickfix", True)
    assert list(fix.diagnostics) == await buffer.diagnostics()
    assert bool(fix.edit.document_changes) == (capabilities is MODERN)
    buffer.apply(fix.edit)
    assert "    scale<<<1, 256>>>(x); /* é😀 */\n    CHECK(cudaGetLastError());\n}" in buffer.text
    assert await buffer.rules() == []


async def test_actions_are_for_the_finding_under_the_cursor_or_on_its_line(editor):
    buffer = editor.open("a.cu", UNCHECKED)
    assert await buffer.actions("    scale<<<", ["quickfix"])
    assert not await buffer.actions("void run", ["quickfix"])
    assert not await buffer.actions("scale<<<", ["refactor"])


async def test_an_unsafe_fix_is_offered_singly(editor):
    buffer = editor.open("a.cu", ASSERT)
    actions = await buffer.actions("assert")
    assert all(action.kind == "quickfix" and not action.is_preferred for action in actions)
    buffer.apply(actions[0].edit)
    assert "i = %d" in buffer.text
    assert await buffer.rules() == []


async def test_a_fix_that_would_cause_a_finding_is_not_in_the_light_bulb(editor):
    async def titles(name, extents):
        text = f"__global__ void k() {{}}\nvoid run() {{\n  dim3 block = {extents};\n  k<<<1, block>>>();\n}}\n"
        buffer = editor.open(name, text)
        before = await buffer.rules()
        found = [action.title for action in await buffer.actions(extents[1:], ["quickfix"])]
        assert await buffer.rules() == before
        return found

    assert "Make it a dim3" in await titles("fits.cu", "(16, 32)")
    assert await titles("too_large.cu", "(64, 32)") == ["Suppress comma-in-extents here", "Explain comma-in-extents"]


async def test_an_assert_with_a_message_is_offered_its_values_and_keeps_the_message(editor):
    buffer = editor.open("a.cu", ASSERT.replace("i < n", 'i < n && "past the end"'))
    assert await buffer.rules() == []
    (action,) = await buffer.actions("assert")
    assert action.kind == "refactor.rewrite"
    buffer.apply(action.edit)
    assert "past the end" in buffer.text
    assert "i = %d, n = %d" in buffer.text
    assert not await buffer.actions("past the end")


@pytest.mark.parametrize("kind", ["source.fixAll", "source.fixAll.cuda-lsp"])
async def test_fix_all_does_what_the_command_line_does(editor, kind):
    buffer = editor.open("a.cu", SEVERAL)
    (action,) = await buffer.actions("__global__", [kind])
    assert action.kind == kind
    assert await buffer.rules() == ["assert-without-message", "unchecked-launch", "unchecked-launch"]
    buffer.apply(action.edit)
    assert await buffer.rules() == ["assert-without-message"]
    subprocess.run([SERVER, "--check", "--fix", "--no-cache"], cwd=editor.root, capture_output=True, check=True)
    assert buffer.text == (editor.root / "a.cu").read_text()


async def test_fix_all_is_worked_out_late_where_the_client_can_ask_for_it(unstarted):
    resolving = {"codeAction": LITERALS | {"dataSupport": True, "resolveSupport": {"properties": ["edit"]}}}
    editor = await unstarted.start(extended(MODERN, textDocument=resolving))
    buffer = editor.open("a.cu", UNCHECKED)
    (action,) = await buffer.actions("__global__")
    assert action.edit is None
    buffer.apply((await editor.client.code_action_resolve_async(action)).edit)
    assert await buffer.rules() == []
    with pytest.raises(JsonRpcException, match="has changed"):
        await editor.client.code_action_resolve_async(action)


async def test_fix_all_is_a_command_where_the_client_cannot_ask_for_the_edit(editor):
    buffer = editor.open("a.cu", UNCHECKED)
    (action,) = await buffer.actions("__global__")
    assert action.edit is None
    await editor.run(action.command.command, *action.command.arguments)
    buffer.apply(*await until(lambda: editor.requested_edits))
    assert await buffer.rules() == []


async def test_the_fix_all_command_has_the_client_apply_the_edit(editor):
    buffer = editor.open("a.cu", UNCHECKED)
    await editor.run("cuda-lsp.fixAll", buffer.uri)
    buffer.apply(*await until(lambda: editor.requested_edits))
    assert await buffer.rules() == []


def test_fixes_that_took_several_rounds_touch_only_the_lines_that_differ():
    old, new = "a\r\nb é\r\nc\r\nd".encode(), "0\r\na\r\nB é\r\nc\r\nd\r\ne".encode()
    edits = line_edits("a.cu", old, new)
    assert [old[edit.start : edit.end].decode() for edit in edits] == ["", "b é\r\n", "d"]
    assert apply_edits(old, edits) == new


async def test_a_finding_can_be_suppressed(editor):
    buffer = editor.open("a.cu", UNCHECKED)
    buffer.apply(titled(await buffer.actions("scale<<<"), "Suppress unchecked-launch").edit)
    assert "    // cuda-lsp: ignore[unchecked-launch]\n    scale<<<" in buffer.text
    assert await buffer.rules() == []


async def test_a_rule_is_explained_in_a_message(editor):
    buffer = editor.open("a.cu", UNCHECKED)
    command = titled(await buffer.actions("scale<<<"), "Explain unchecked-launch").command
    assert "cudaGetLastError" in await editor.run(command.command, *command.arguments)
    assert "cudaGetLastError" in await editor.shown("unchecked-launch")
    with pytest.raises(JsonRpcInvalidParams, match="did you mean 'unchecked-launch'"):
        await editor.run("cuda-lsp.explain", "../unchecked-launch")


async def test_a_rule_is_explained_in_a_document_where_the_client_can_show_one(unstarted):
    editor = await unstarted.start(extended(MODERN, window={"showDocument": {"support": True}}))
    page = await editor.run("cuda-lsp.explain", "unchecked-launch")
    (shown,) = await until(lambda: editor.client.shown_documents)
    assert Path(to_fs_path(shown.uri)).read_text() == page


SHARED = "#pragma once\n#include <cuda_runtime.h>\n"
USER = '#include "common.cuh"\n' + UNCHECKED


async def test_an_action_that_edits_another_file_names_it_but_fix_all_stays_in_its_own(editor, nvcc):
    editor.write("common.cuh", SHARED)
    editor.write("b.cu", USER.replace("scale", "shift").replace("run", "other"))
    buffer = editor.open("a.cu", USER)
    (everything,) = await buffer.actions("__global__", ["source.fixAll"])
    fix, *_ = await buffer.actions("scale<<<", ["quickfix"])
    assert fix.title.endswith("(edits common.cuh)")
    assert len(fix.edit.document_changes) == 2
    buffer.apply(everything.edit)
    buffer.save()
    assert await buffer.rules() == []
    nvcc.compile(editor.root / "a.cu")


async def test_fix_all_does_not_lean_on_an_unsaved_header(editor, nvcc):
    header, buffer = editor.open("common.cuh", SHARED), editor.open("a.cu", USER)
    header.splice(len(SHARED), len(SHARED), CHECK_MACRO)
    (everything,) = await buffer.actions("__global__", ["source.fixAll"])
    fix, *_ = await buffer.actions("scale<<<", ["quickfix"])
    assert "CHECK(" in fix.title
    buffer.apply(everything.edit)
    buffer.save()
    assert await buffer.rules() == []
    nvcc.compile(editor.root / "a.cu")


async def test_a_client_without_action_literals_gets_commands(unstarted):
    editor = await unstarted.start({"workspace": {"applyEdit": True}})
    buffer = editor.open("a.cu", UNCHECKED)
    commands = await buffer.actions("scale<<<")
    assert all(isinstance(command, types.Command) for command in commands)
    await editor.run(commands[0].command, *commands[0].arguments)
    buffer.apply(*await until(lambda: editor.requested_edits))
    assert await buffer.rules() == []
    with pytest.raises(JsonRpcException, match="has changed"):
        await editor.run(commands[0].command, *commands[0].arguments)


async def test_a_client_that_applies_no_edits_is_never_asked_to(unstarted):
    editor = await unstarted.start({})
    buffer = editor.open("a.cu", UNCHECKED)
    assert [command.command for command in await buffer.actions("scale<<<")] == ["cuda-lsp.explain"]
    with pytest.raises(JsonRpcException, match="applyEdit"):
        await editor.run("cuda-lsp.fixAll", buffer.uri)
    assert not editor.requested_edits
