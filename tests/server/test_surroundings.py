"""What the server shows of things beyond the open text: nvcc, settings files, baselines and closed files."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

from tests.support.lsp import MODERN, SERVER, UNCHECKED, extended, until

BROKEN = "__global__ void scale(float* x) {\n    x[threadIdx.x] *= factor;\n}\n"


def latest(editor, name):
    uri = (editor.root / name).as_uri()
    return next((list(each.diagnostics) for each in reversed(editor.published) if each.uri == uri), None)


def with_nvcc(nvcc):
    return {"PATH": f"{nvcc.path.parent}{os.pathsep}{os.environ['PATH']}"}


async def test_nvccs_error_stands_at_its_line_until_that_is_edited(unstarted, nvcc):
    statuses = []
    unstarted.client.protocol.fm.features["cuda-lsp/compileStatus"] = statuses.append
    capabilities = MODERN | {"experimental": {"compileStatus": True}}
    editor = await unstarted.start(capabilities, {"nvcc-on-save": True}, **with_nvcc(nvcc))
    buffer = editor.open("a.cu", BROKEN)
    await buffer.comes_to("nvcc-error")
    [error] = await buffer.diagnostics()
    assert buffer.covered(error.range) == "factor" and "undefined" in error.message
    assert [each.state for each in statuses] == ["running", "failed"] and "factor" in statuses[1].reason
    buffer.splice(0, 0, "\n")
    assert buffer.covered((await buffer.diagnostics())[0].range) == "factor"
    buffer.replace("factor", "2")
    assert await buffer.rules() == []


async def test_an_error_that_clangd_shows_is_held_back(unstarted):
    editor = await unstarted.start(settings={"beside": ["clangd"]})
    buffer = editor.open("a.cu", "__global__ void k(int* v) {\n    v[threadidx.x] = 0;\n}\n")
    [rule] = await buffer.rules()
    others = {"textDocument": {"uri": buffer.uri}, "errors": [1], "warnings": []}
    editor.client.protocol.notify("cuda-lsp/otherDiagnostics", others)
    await buffer.comes_to()
    editor.client.protocol.notify("cuda-lsp/otherDiagnostics", others | {"errors": []})
    await buffer.comes_to(rule)


async def test_a_mistake_in_the_settings_file_is_a_diagnostic_on_its_line(editor):
    editor.write("cuda-lsp.toml", 'targets = ["sm_86"]\nignore = ["unchecked-lunch"]\n')
    editor.open("a.cu", UNCHECKED)
    [mistake] = await until(lambda: latest(editor, "cuda-lsp.toml"))
    assert mistake.range.start.line == 1 and "did you mean 'unchecked-launch'" in mistake.message[:90]
    editor.change_on_disk("cuda-lsp.toml", "")
    await until(lambda: latest(editor, "cuda-lsp.toml") == [])


@pytest.mark.parametrize("name", ["cuda-lsp.toml", "lib/cuda-lsp.toml"])
@pytest.mark.parametrize("watches", [True, False])
async def test_a_mistake_in_the_settings_file_shows_with_no_file_open(unstarted, name, watches):
    unstarted.write(name, '# Ours\rtragets = ["sm_86"]\r')
    editor = await unstarted.start(MODERN if watches else {})
    [mistake] = await until(lambda: latest(editor, name))
    assert mistake.range.start == types.Position(1, 0)
    editor.open("a.cu", UNCHECKED).close()
    (editor.change_on_disk if watches else editor.write)(name, 'ignore = ["unchecked-lunch"]\n')
    await until(lambda: any("unchecked-lunch" in each.message for each in latest(editor, name)))
    assert [] not in [list(each.diagnostics) for each in editor.published if each.uri.endswith(name)]


async def test_a_mistake_shows_in_a_settings_file_that_is_open(editor):
    buffer = editor.open("cuda-lsp.toml", 'tragets = ["sm_86"]\n', "toml")
    [mistake] = await until_deep(buffer)
    assert buffer.covered(mistake.range) == "tragets"
    buffer.replace("tragets", "targets")
    buffer.save()
    await buffer.comes_to()


async def test_a_header_is_compiled_through_a_source_whose_include_was_just_typed(unstarted, nvcc):
    editor = await unstarted.start(settings={"nvcc-on-save": True}, **with_nvcc(nvcc))
    editor.write("tiles.cuh", header := "__global__ void k(real* v) { int idle; }\n")
    source = editor.open("a.cu", "using real = float;\n")
    await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams(""))
    source.replace(";\n", ';\n#include "tiles.cuh"\n')
    source.save()
    await editor.open("tiles.cuh", header).comes_to("nvcc-warning")


async def test_one_wrong_editor_setting_leaves_the_others_in_force(editor):
    buffer = editor.open("a.cu", UNCHECKED)
    await buffer.comes_to("unchecked-launch")
    editor.configure({"targets": ["sm_banana"], "ignore": ["unchecked-launch"]})
    await editor.shown("sm_banana")
    await buffer.comes_to()


async def test_a_baseline_hides_the_accepted_findings(editor):
    editor.write("a.cu", UNCHECKED)
    subprocess.run([SERVER, "--check", "--write-baseline", "accepted.json"], cwd=editor.root, check=True)
    editor.write("cuda-lsp.toml", 'baseline = "accepted.json"\n')
    buffer = editor.open("a.cu", UNCHECKED)
    assert await buffer.rules() == []
    buffer.splice(len(UNCHECKED), len(UNCHECKED), "void more(float* y) { scale<<<1, 32>>>(y); }\n")
    [finding] = await buffer.diagnostics()
    assert "32" in buffer.covered(finding.range)


async def test_workspace_diagnostics_come_and_go(editor):
    editor.write("closed.cu", UNCHECKED)
    editor.configure({"workspace-diagnostics": True})
    assert [each.code for each in await until(lambda: latest(editor, "closed.cu"))] == ["unchecked-launch"]
    editor.change_on_disk("closed.cu", UNCHECKED.replace("256", "2048"))
    await until(lambda: "block-size-limit" in [each.code for each in latest(editor, "closed.cu")])
    editor.configure({})
    await until(lambda: latest(editor, "closed.cu") == [])


async def test_a_closed_notebook_has_its_findings_at_its_top(editor):
    cell = {"cell_type": "code", "source": f"%%cuda\n{UNCHECKED}"}
    editor.write("closed.ipynb", json.dumps({"cells": [cell]}))
    editor.configure({"workspace-diagnostics": True})
    [finding] = await until(lambda: latest(editor, "closed.ipynb"))
    assert (finding.code, finding.range.start.line) == ("unchecked-launch", 0)
    assert finding.message.startswith("cell 1:")


async def test_a_rules_name_leads_to_its_manual(unstarted):
    editor = await unstarted.start(
        extended(MODERN, textDocument={"publishDiagnostics": {"codeDescriptionSupport": True}})
    )
    [finding] = await editor.open("a.cu", UNCHECKED).diagnostics()
    assert Path(to_fs_path(finding.code_description.href)).read_text().startswith("# unchecked-launch\n")


async def test_advice_is_a_hint(editor):
    [advice] = await until_deep(editor.open("a.cu", "__global__ void k(float* v) { v[threadIdx.x] *= 0.1; }\n"))
    assert (advice.code, advice.severity) == ("double-precision", types.DiagnosticSeverity.Hint)


async def until_deep(buffer):
    return await until(lambda: buffer.published and list(buffer.published[-1].diagnostics))


async def test_the_command_that_writes_clangds_settings(unstarted, nvcc):
    editor = await unstarted.start(**with_nvcc(nvcc))
    await editor.run("cuda-lsp.writeClangd", editor.open("a.cu", UNCHECKED).uri)
    assert "--cuda-path=" in (editor.root / ".clangd").read_text()
