"""Shows what is wrong with settings files and baselines, on the line that is at fault."""

import os

from cuda_lsp.findings import Finding
from cuda_lsp.server.client import Client
from cuda_lsp.server.closed_files import ClosedFiles
from cuda_lsp.server.diagnostics import Encoder
from cuda_lsp.server.documents import Documents
from cuda_lsp.workspace.baseline import BaselineError
from cuda_lsp.workspace.options import EDITOR_SETTINGS, Mistake
from cuda_lsp.workspace.toml_places import span_of
from cuda_lsp.workspace.workspace import Workspace


class SetupProblems:
    def __init__(
        self, client: Client, workspace: Workspace, documents: Documents, encoder: Encoder, closed_files: ClosedFiles
    ) -> None:
        self.is_stale = False
        self._client = client
        self._workspace = workspace
        self._documents = documents
        self._encoder = encoder
        self._closed_files = closed_files
        self._shown: dict[str, tuple[Mistake, ...]] = {}

    def publish(self) -> None:
        """Shows the mistakes in the open documents' settings. A new one also pops up, as its file may be closed."""
        self.is_stale = False
        found = self._mistakes()
        self._closed_files.clear(self._shown.keys() - found.keys())
        for path, mistakes in found.items():
            news = [each for each in mistakes if each.brief not in [old.brief for old in self._shown.get(path, ())]]
            if news:
                self._client.show(f"{news[0].brief} (in {os.path.basename(path) or EDITOR_SETTINGS})")
            if path:
                text = self._documents.text(path)
                findings = [Finding(path, *span_of(each, text.data), "", "error", each.brief) for each in mistakes]
                self._closed_files.show(path, self._encoder.findings(text, findings))
        self._shown = found

    def _mistakes(self) -> dict[str, tuple[Mistake, ...]]:
        """Returns the mistakes by settings file. The editor's own settings have an empty path."""
        found: dict[str, dict[Mistake, None]] = {}
        layout = self._workspace.layout
        for path in (document.path for document in self._documents if document.is_cuda):
            if file := self._workspace.configuration.settings_file(path):
                found.setdefault(file.source, {}).update(dict.fromkeys(file.mistakes))
            try:
                layout.baseline(path)
            except BaselineError as error:
                layer = layout.baseline_layer(path)
                assert layer
                cause = f"the baseline {layer.options['baseline']!r} hides nothing: {error.cause}"
                found.setdefault(layer.source, {})[Mistake(cause, "baseline")] = None
        return {path: tuple(mistakes) for path, mistakes in found.items() if mistakes}
