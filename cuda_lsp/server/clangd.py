"""The command that writes a project's `.clangd`."""

from lsprotocol import types

from cuda_lsp.server.documents import file_path
from cuda_lsp.server.protocol import request_failed
from cuda_lsp.server.session import Session
from cuda_lsp.workspace.clangd import ClangdError, write_clangd

COMMAND = "cuda-lsp.writeClangd"


def register(session: Session) -> None:
    @session.client.command(COMMAND)
    def write(uri: str) -> str:
        try:
            done = write_clangd(session.workspace, file_path(uri) or session.default_folder)
        except ClangdError as error:
            raise request_failed(error) from None
        session.client.show(done, types.MessageType.Info)
        return done
