import * as vscode from "vscode";
import type { Location, Position } from "vscode-languageclient/node";
import type { Server } from "./server";

const MANUAL_SCHEME = "cuda-lsp-rule";

/** Serves a rule's manual as a read-only document, named `/RULE.md`. */
export function provideManuals(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(MANUAL_SCHEME, {
    provideTextDocumentContent: (uri) =>
      server.running?.sendRequest<string>("cuda-lsp/manual", { rule: uri.path.slice("/".length, -".md".length) }),
  });
}

export function explain(rule: string): Thenable<unknown> {
  const page = vscode.Uri.from({ scheme: MANUAL_SCHEME, path: `/${rule}.md` });
  return vscode.commands.executeCommand("markdown.showPreviewToSide", page);
}

export function showLaunches(server: Server, uri: string, position: Position, launches: Location[]): unknown {
  const convert = server.running?.protocol2CodeConverter;
  return (
    convert &&
    vscode.commands.executeCommand(
      "editor.action.showReferences",
      convert.asUri(uri),
      convert.asPosition(position),
      launches.map((launch) => convert.asLocation(launch)),
    )
  );
}
