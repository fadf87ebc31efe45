// Builds the .vsix: the bundled extension, and the server's wheel for users who have no server yet.
// Usage: npm run package [-- OUTPUT.vsix]. PYTHON names the interpreter that builds the wheel.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import process from "node:process";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});

const python = process.env.PYTHON ?? (process.platform === "win32" ? "py" : "python3");
execFileSync(python, ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", "../.."], {
  stdio: "inherit",
});

await createVSIX({
  packagePath: process.argv[2] ?? "cuda-lsp.vsix",
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
