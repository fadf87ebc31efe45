import pytest

from cuda_lsp.workspace.workspace import Workspace


@pytest.fixture
def look(tmp_path):
    """`look(text, {name: text})` gives the project, the first text's source, and the offset of its `$` if any."""

    def look(text, others=(), **settings):
        (tmp_path / ".git").mkdir(exist_ok=True)
        name = settings.pop("name", "a.cu")
        for file, content in {name: text.replace("$", ""), **dict(others)}.items():
            (tmp_path / file).write_text(content, encoding="utf-8")
        path = str(tmp_path / name)
        project = Workspace(settings).project(path)
        return project, project.source(path), text.encode().find(b"$")

    return look
