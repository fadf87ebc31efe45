import tomllib

import jsonschema
import pytest

from cuda_lsp.rules.registry import RULES
from cuda_lsp.workspace.options import OPTIONS, SettingsError, json_schema, validate
from cuda_lsp.workspace.workspace import Workspace
from tests.support.command import write

LAUNCH, ASSERT, BOUNDS = "unchecked-launch", "assert-without-message", "launch-bounds-limit"


def rules(folder, path, **overrides):
    return Workspace(overrides).settings(str(folder / path)).rules


def test_every_example_is_valid():
    options = tomllib.loads("\n".join(f"{key} = {option.example}" for key, option in OPTIONS.items()))
    jsonschema.Draft202012Validator.check_schema(json_schema(RULES))
    jsonschema.validate(validate(options, "example"), json_schema(RULES))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("selct = []", "unknown key 'selct' (did you mean 'select'?)"),
        ("arch = []", "did you mean 'targets'?"),
        ('select = ["uncheked-launch"]', "select: unknown rule 'uncheked-launch' (did you mean 'unchecked-launch'?)"),
        ('select = "unchecked-launch"', "select: expected a list"),
        ("ignore = [[]]", "ignore: unknown rule []"),
        (
            'severity.unchecked-launch = "warn"',
            "severity.unchecked-launch: unknown value 'warn' (did you mean 'warning'?)",
        ),
        ('severity.ALL = "error"', "severity: unknown rule 'ALL'"),
        ("limits.max-unrol = 1", "limits: unknown key 'max-unrol' (did you mean 'max-unroll'?)"),
        ("limits.max-unroll = true", "limits.max-unroll: expected a whole number"),
        ("limits.max-unroll = -1", "at least 0"),
        ('launch-check = "immediately"', "did you mean 'immediate'?"),
        ("version = 2", "version: unknown value 2"),
    ],
)
def test_a_mistake_is_named_and_the_schema_agrees(text, words):
    with pytest.raises(SettingsError, match=r"^my\.toml: ") as caught:
        validate(tomllib.loads(text), "my.toml")
    assert words in str(caught.value)
    assert not jsonschema.Draft202012Validator(json_schema(RULES)).is_valid(tomllib.loads(text))


def test_the_nearest_file_wins(tmp_path):
    write(
        tmp_path,
        {
            "pyproject.toml": f'[tool.cuda-lsp]\nselect = ["{LAUNCH}"]',
            "a/cuda-lsp.toml": f'\ufeffselect = ["{ASSERT}"]\r\n',
            "a/pyproject.toml": f'[tool.cuda-lsp]\nselect = ["{BOUNDS}"]',
            "b/pyproject.toml": "[tool.ruff]",
        },
    )
    assert rules(tmp_path, "a/deep/k.cu") == {ASSERT}
    assert rules(tmp_path, "b/k.cu") == {LAUNCH}


def test_overrides_and_per_path_ignores(tmp_path):
    text = (
        f'select = ["{LAUNCH}", "{ASSERT}", "{BOUNDS}"]\nignore = ["{ASSERT}"]\nper-path-ignores.tests = ["{BOUNDS}"]'
    )
    write(tmp_path, {"cuda-lsp.toml": text})
    assert rules(tmp_path, "k.cu") == {LAUNCH, BOUNDS}
    assert rules(tmp_path, "tests/deep/k.cu") == {LAUNCH}
    assert rules(tmp_path, "k.cu", select=[ASSERT]) == {ASSERT}
    assert rules(tmp_path, "k.cu", ignore=[LAUNCH]) == {BOUNDS}
    assert rules(tmp_path, "k.cu", select=["ALL"]) == set(RULES)


def test_the_last_good_settings_stay(tmp_path):
    workspace, source = Workspace(), str(tmp_path / "k.cu")

    def after(text):
        workspace.file_changed(str(write(tmp_path, {"cuda-lsp.toml": text}) / "cuda-lsp.toml"))
        return workspace.settings(source).rules, len(workspace.take_messages())

    assert after(f'select = ["{LAUNCH}"]') == ({LAUNCH}, 0)
    assert after("select = [") == ({LAUNCH}, 1)
    assert after('select = ["nonesuch"]') == ({LAUNCH}, 1)
    assert after(f'select = ["{ASSERT}"]') == ({ASSERT}, 0)
