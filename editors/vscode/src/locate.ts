import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { SECTION } from "./settings";

const WINDOWS = process.platform === "win32";

/** The part of the Python extension's API that is used here. */
interface PythonApi {
  environments: {
    getActiveEnvironmentPath(): unknown;
    resolveEnvironment(environment: unknown): Promise<{ executable: { sysPrefix: string } } | undefined>;
  };
}

/** The server that the user has: the setting's, the active Python environment's, or the PATH's. */
export async function findServer(): Promise<string | undefined> {
  const configured = vscode.workspace.getConfiguration(SECTION).get<string>("path");
  if (configured) {
    return configuredServer(configured);
  }
  const servers = (await activeEnvironments()).map((environment) => inEnvironment(environment, "cuda-lsp"));
  return servers.find(isProgram) ?? onPath("cuda-lsp");
}

export function inEnvironment(environment: string, name: string): string {
  return path.join(environment, WINDOWS ? "Scripts" : "bin", withSuffix(name));
}

export function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative entries of the PATH are passed over, since they could point into the workspace. */
export function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, withSuffix(name))).find(isProgram);
}

/** The Python environments in use. A workspace can choose these, so an untrusted one has none. */
export async function activeEnvironments(): Promise<string[]> {
  if (!vscode.workspace.isTrusted) {
    return [];
  }
  const environments = [await chosenInPythonExtension(), process.env.VIRTUAL_ENV, process.env.CONDA_PREFIX];
  return environments.filter((environment): environment is string => !!environment);
}

async function chosenInPythonExtension(): Promise<string | undefined> {
  try {
    const api = await vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate();
    const resolved = await api?.environments.resolveEnvironment(api.environments.getActiveEnvironmentPath());
    return resolved?.executable.sysPrefix;
  } catch {
    return undefined; // A broken Python extension must not keep us from a server on the PATH.
  }
}

function configuredServer(setting: string): string {
  const workspace = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  const expanded = setting.replace(/^~(?=[/\\])/, () => os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
  let file: string | undefined;
  if (path.isAbsolute(expanded)) {
    file = expanded;
  } else if (path.basename(expanded) === expanded) {
    file = onPath(expanded);
  } else if (workspace) {
    file = path.join(workspace, expanded);
  } else {
    throw new Error(`${SECTION}.path is "${setting}", which needs a workspace that is open and trusted.`);
  }
  if (!file || !isProgram(file)) {
    throw new Error(`${SECTION}.path is "${setting}", but there is no such program.`);
  }
  return file;
}

function withSuffix(name: string): string {
  return WINDOWS && !name.endsWith(".exe") ? `${name}.exe` : name;
}
