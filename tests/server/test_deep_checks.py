"""The checks that run kernels follow the quick ones, and give way to typing."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support import deep_server
from tests.support.lsp import MODERN, extended, until

DEEP, QUICK, UNUSED = "missing-barrier", "unchecked-launch", "unused-suppression"
IGNORE = f"// cuda-lsp: ignore[{DEEP}]"
FAULTY = """\
__global__ void k() {
    fault();
}
void run() { k<<<1, 64>>>(); }
"""


class Gate:
    """Holds the deep check of a kernel that calls `hold`."""

    def __init__(self, folder):
        self.started, self.released = folder / "started", folder / "released"

    async def reached(self):
        await until(self.started.exists)
        self.started.unlink()

    def open(self):
        self.released.touch()


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
async def start(unstarted, gate):
    files = {"STARTED": str(gate.started), "RELEASE": str(gate.released)}
    yield lambda capabilities=MODERN: unstarted.start(
        capabilities, command=(sys.executable, deep_server.__file__), **files
    )
    gate.open()


def history(buffer):
    return [(params.version, [found.code for found in params.diagnostics]) for params in buffer.published]


async def test_quick_findings_go_out_first_and_one_place_is_one_finding(start):
    buffer = (await start()).open("a.cu", FAULTY)
    await buffer.comes_to(DEEP, QUICK)
    assert history(buffer) == [(1, [QUICK]), (1, [DEEP, QUICK])]


async def test_an_edit_ends_the_work_and_old_findings_move_until_new_ones_come(start, gate):
    buffer = (await start()).open("a.cu", FAULTY)
    await buffer.comes_to(DEEP, QUICK)
    buffer.replace("    fault", "    hold();\n    fault")
    await buffer.diagnostics()
    await gate.reached()

    buffer.replace("fault(", "fault(1, 2")
    found, _ = await buffer.diagnostics()
    assert buffer.covered(found.range) == "fault(1, 2)"
    assert found.related_information[0].location.range.start == buffer.at("k<<<")

    buffer.text = "// A new first line.\n" + buffer.text.replace("    ", "\t") + "// A new last line.\n"
    buffer.send(types.TextDocumentContentChangeWholeDocument(buffer.text))
    assert buffer.covered((await buffer.diagnostics())[0].range) == "fault(1, 2)"

    buffer.replace("hold();", "hold(); fault();")
    assert await buffer.rules() == [DEEP, QUICK]
    gate.open()
    await buffer.comes_to(DEEP, DEEP, QUICK)
    assert all(DEEP in rules for _, rules in history(buffer)[1:])


async def test_an_old_finding_goes_with_its_text(start):
    buffer = (await start()).open("a.cu", FAULTY)
    await buffer.comes_to(DEEP, QUICK)
    buffer.replace("fault();", "hold(0) ;")
    assert await buffer.rules() == [QUICK]


async def test_a_comment_that_is_used_never_looks_unused(start):
    buffer = (await start()).open("a.cu", FAULTY.replace("fault();", f"fault(); {IGNORE}\n    fault();"))
    await buffer.comes_to(DEEP, QUICK)
    buffer.replace("{\n", f"{{\n    fault(1); {IGNORE}\n    fault(2);\n")
    await buffer.comes_to(DEEP, DEEP, QUICK)
    assert not any(UNUSED in rules for _, rules in history(buffer))


async def test_a_comment_that_is_unused_stays_so_while_the_kernel_is_edited(start):
    buffer = (await start()).open("a.cu", FAULTY.replace("fault();", f"fine(); {IGNORE}"))
    await buffer.comes_to(UNUSED, QUICK)
    buffer.replace("{\n", "{\n    hold();\n")
    assert await buffer.rules() == [UNUSED, QUICK]


async def test_a_kernel_in_a_header_is_judged_again_when_its_launches_change(start):
    editor = await start()
    kernel, launcher = FAULTY.split("void run")
    text = f'#include "k.cuh"\nvoid run{launcher}'
    editor.write("a.cu", text)
    header = editor.open("k.cuh", kernel)

    async def says(message):
        await until(lambda: header.published and [d.message for d in header.published[-1].diagnostics] == [message])

    await says("1 launches")
    editor.open("a.cu", text).replace("(); }", "(); k<<<2, 64>>>(); }")
    await says("2 launches")
    editor.change_on_disk("b.cu", text.replace("run", "other"))
    await says("3 launches")


async def test_a_client_that_pulls_is_asked_to_pull_again(start, unstarted, gate):
    refreshes = []
    unstarted.client.protocol.fm.features[types.WORKSPACE_DIAGNOSTIC_REFRESH] = refreshes.append
    pulling = extended(MODERN, textDocument={"diagnostic": {}}, workspace={"diagnostics": {"refreshSupport": True}})
    buffer = (await start(pulling)).open("a.cu", FAULTY.replace("fault", "hold(); fault"))
    assert [found.code for found in await buffer.pull()] == [QUICK]
    gate.open()
    await until(lambda: refreshes)
    assert [found.code for found in await buffer.pull()] == [DEEP, QUICK]


async def test_a_client_that_cannot_be_asked_gets_everything_in_one_answer(start):
    buffer = (await start(extended(MODERN, textDocument={"diagnostic": {}}))).open("a.cu", FAULTY)
    assert [found.code for found in await buffer.pull()] == [DEEP, QUICK]


async def test_the_fixes_of_an_old_finding_wait_until_it_is_found_anew(start, gate):
    buffer = (await start()).open("a.cu", FAULTY)
    await buffer.comes_to(DEEP, QUICK)
    buffer.replace("    fault", "    hold();\n    fault")
    overtaken = asyncio.ensure_future(buffer.actions("fault"))
    await gate.reached()
    buffer.replace("hold()", "hold(1)")
    with pytest.raises(JsonRpcException) as refusal:
        await overtaken
    assert refusal.value.code == types.LSPErrorCodes.ContentModified

    waiting = asyncio.ensure_future(buffer.actions("fault"))
    await gate.reached()
    gate.open()
    buffer.apply((await waiting)[0].edit)
    assert "hold(1);\n    cure();" in buffer.text


async def test_fix_all_applies_the_quick_fixes_and_leaves_the_deep_findings(start):
    buffer = (await start()).open("a.cu", FAULTY)
    (action,) = await buffer.actions("fault", ["source.fixAll"])
    buffer.apply(action.edit)
    await buffer.comes_to(DEEP)


async def test_a_request_is_answered_while_a_kernel_runs_which_then_goes_on(start, gate):
    buffer = (await start()).open("a.cu", FAULTY.replace("    fault", "    hold();\n    fault"))
    await gate.reached()
    assert "k" in await buffer.hover("k()")
    gate.open()
    await buffer.comes_to(DEEP, QUICK)


async def test_in_a_large_project_what_needs_callers_follows_the_index(unstarted):
    unstarted.write("table.cpp", f"char table[] = {{{'0x1f, ' * 400_000}}};")
    unstarted.write("main.cpp", "void run();\nint main() { run(); }\n")
    text = "__global__ void k() {}\nvoid run() { k<<<1, 4096>>>(); }\nvoid f() { dim3 block = (1, 2); }\n"
    buffer = (await unstarted.start(MODERN)).open("a.cu", text)
    await until(lambda: buffer.published and QUICK in history(buffer)[-1][1])
    assert "comma-in-extents" in history(buffer)[0][1]
    assert QUICK not in history(buffer)[0][1]


async def test_the_edited_kernel_waits_for_no_other(start, gate):
    buffer = (await start()).open("a.cu", "__global__ void slow() { hold(); }\n" + FAULTY.replace("fault", "fine"))
    await gate.reached()
    buffer.replace("fine(", "fault(")
    await buffer.comes_to(DEEP, QUICK)
    assert not gate.released.exists()


async def test_typing_in_a_comment_moves_the_findings_and_keeps_their_fixes(editor):
    buffer = editor.open("a.cu", "__global__ void k() {}\nvoid run() { /* a */ k<<<1, 64>>>(); }\n")
    await buffer.comes_to(QUICK)
    for old, new in (("/* a", "/* ab"), ("/* ab", "/* abé"), ("*/ k", "*/   k")):
        buffer.replace(old, new)
        (found,) = await buffer.diagnostics()
        assert found.range.start == buffer.at("k<<<")
    buffer.apply((await buffer.actions("k<<<"))[0].edit)
    assert await buffer.rules() == []
    assert "/* abé */   k<<<1, 64>>>();" in buffer.text


async def test_a_comment_that_is_typed_into_a_suppression_counts_at_once(editor):
    buffer = editor.open(
        "a.cu", f"__global__ void k() {{}}\nvoid run() {{ k<<<1, 64>>>(); }} // cuda-lsp ignore[{QUICK}]\n"
    )
    await buffer.comes_to(QUICK)
    buffer.replace("cuda-lsp", "cuda-lsp:")
    assert await buffer.rules() == []
