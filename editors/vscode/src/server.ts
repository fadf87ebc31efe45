import * as os from "node:os";
import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, type Middleware, State } from "vscode-languageclient/node";
import { SELECTOR } from "./documents";
import { ownServer } from "./install";
import { findServer } from "./locate";
import { SECTION, serverSettings } from "./settings";

/** The server's life. If it dies, the language client starts it again. */
export class Server {
  private client: LanguageClient | undefined;
  private starting: Promise<void> | undefined;
  private readonly changed = new vscode.EventEmitter<void>();

  /** Fires when the server has started or stopped, or a file's targets may have changed. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly middleware: Middleware,
  ) {}

  /** Whether a start has been tried, with or without success. */
  get wanted(): boolean {
    return this.starting !== undefined;
  }

  get running(): LanguageClient | undefined {
    return this.client?.state === State.Running ? this.client : undefined;
  }

  restart(): Promise<void> {
    // A start that waits on the offer to install may never end, so a new one takes over instead of queueing.
    const starting: Promise<void> = this.start(() => this.starting === starting).catch((error: unknown) => {
      void this.complain(error instanceof Error ? error.message : String(error));
    });
    this.starting = starting;
    return starting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => {
      this.log.warn("The server did not stop in good order", error);
    });
  }

  async sendSettings(): Promise<void> {
    const settings = { [SECTION]: serverSettings() };
    await this.running?.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  private async start(isLatest: () => boolean): Promise<void> {
    await this.stop();
    const command = (await findServer()) ?? (await ownServer(this.context, this.log));
    if (!command || !isLatest()) {
      return;
    }
    this.log.info(`Starting ${command}`);
    this.client = new LanguageClient(
      SECTION,
      "CUDA LSP",
      { command, args: ["--stdio"], options: processOptions() },
      {
        documentSelector: SELECTOR,
        initializationOptions: serverSettings,
        outputChannel: this.log,
        middleware: this.middleware,
        diagnosticPullOptions: { onChange: true, onFocus: true },
      },
    );
    this.client.onDidChangeState(() => {
      this.changed.fire();
    });
    this.client.onNotification("cuda-lsp/targetsChanged", () => {
      this.changed.fire();
    });
    this.client.registerFeature({
      fillClientCapabilities: (capabilities) => (capabilities.experimental = { targetsChanged: true }),
      initialize: () => undefined,
      getState: () => ({ kind: "static" }),
      clear: () => undefined,
    });
    await this.client.start();
  }

  private async complain(message: string): Promise<void> {
    this.log.error(message);
    this.changed.fire();
    if (await vscode.window.showErrorMessage(`CUDA LSP: ${asPlainNotification(message)}`, "Show the Log")) {
      this.log.show();
    }
  }
}

/** Outside an untrusted workspace, so that nothing in it can be found as a module or a program, and without nvcc. */
function processOptions(): { cwd?: string; env?: NodeJS.ProcessEnv } {
  return vscode.workspace.isTrusted ? {} : { cwd: os.homedir(), env: { ...process.env, CUDA_LSP_ENABLE: "" } };
}

/** Notifications turn `[text](command:...)` into a link, and our messages may quote a setting. */
function asPlainNotification(message: string): string {
  return message.replaceAll("](", "] (");
}
