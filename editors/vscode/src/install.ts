import { execFile } from "node:child_process";
import * as fs from "node:fs/promises";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { activeEnvironments, inEnvironment, isProgram, onPath } from "./locate";

const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];

/** The server in the extension's own storage. If there is none, offers to install the wheel that we carry. */
export async function ownServer(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<string | undefined> {
  const wheel = await carriedWheel(context);
  // Named after the wheel, so that an updated extension does not go on with the old server.
  const environment = path.join(context.globalStorageUri.fsPath, path.basename(wheel, ".whl"));
  const server = inEnvironment(environment, "cuda-lsp");
  if (isProgram(server)) {
    return server;
  }
  const question = "No cuda-lsp server was found. Install it into the extension's own storage?";
  if (!(await vscode.window.showInformationMessage(question, "Install"))) {
    return undefined;
  }
  const progress = { location: vscode.ProgressLocation.Notification, title: "Installing cuda-lsp" };
  await vscode.window.withProgress(progress, () => install(wheel, environment, log));
  return server;
}

async function carriedWheel(context: vscode.ExtensionContext): Promise<string> {
  const folder = context.asAbsolutePath("dist");
  const name = (await fs.readdir(folder)).find((file) => file.endsWith(".whl"));
  if (!name) {
    throw new Error("No cuda-lsp server was found, and this build of the extension carries none.");
  }
  return path.join(folder, name);
}

async function install(wheel: string, environment: string, log: vscode.LogOutputChannel): Promise<void> {
  const python = await findPython();
  try {
    log.info(`Installing ${wheel} into ${environment} with ${python}`);
    await runPython(python, "-m", "venv", "--clear", environment);
    log.info(await runPython(inEnvironment(environment, "python"), "-m", "pip", "install", wheel));
  } catch (error) {
    await fs.rm(environment, { recursive: true, force: true });
    throw error;
  }
}

async function findPython(): Promise<string> {
  const active = (await activeEnvironments()).map((environment) => inEnvironment(environment, "python"));
  for (const python of [...active, ...PYTHONS.flatMap((name) => onPath(name) ?? [])]) {
    try {
      await runPython(python, "-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))");
      return python;
    } catch {
      continue;
    }
  }
  throw new Error("Installing cuda-lsp needs Python 3.11 or later, with its venv module, on the PATH.");
}

/** Isolated mode, away from the workspace: `-m pip` would otherwise run a pip.py that lies there. */
async function runPython(python: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(python, ["-I", ...args], { cwd: os.homedir() });
  return stdout;
}
