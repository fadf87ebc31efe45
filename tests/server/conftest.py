import pytest

from tests.support.lsp import Editor


@pytest.fixture
async def unstarted(tmp_path):
    """An editor on an empty project, for tests that choose how it starts."""
    root = tmp_path / "project"
    (root / ".git").mkdir(parents=True)
    editor = Editor(root)
    yield editor
    await editor.stop()


@pytest.fixture
async def editor(unstarted):
    return await unstarted.start()
