import * as vscode from "vscode";

export const SECTION = "cuda-lsp";

/** The settings as the server takes them. What the user left unset is left out, so that cuda-lsp.toml decides. */
export function serverSettings(): Record<string, unknown> {
  const config = vscode.workspace.getConfiguration(SECTION);
  const list = (key: string) => {
    const value = config.get<string[] | null>(key);
    return value?.length ? value : undefined;
  };
  return {
    targets: list("targets"),
    select: list("select"),
    ignore: list("ignore"),
    "launch-check": config.get("launchCheck") ?? undefined,
    "nvcc-on-save": vscode.workspace.isTrusted && config.get("nvccOnSave"),
    features: {
      hover: config.get("features.hover"),
      "inlay-hints": config.get("features.inlayHints"),
      "code-lens": config.get("features.codeLens"),
      navigation: config.get("features.navigation"),
      symbols: config.get("features.symbols"),
    },
  };
}
