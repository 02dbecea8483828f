// A thin client: all that it knows about a source comes from `takt80 lsp`.
"use strict";

const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { ProcessTerminal } = require("./terminal");

/** @typedef {"build" | "check" | "play"} Command */

/** @type {Command[]} */
const COMMANDS = ["build", "check", "play"];

/** @type {LanguageClient | undefined} */
let client;
/** Restarts follow one another, so that no server is left behind. */
let restarting = Promise.resolve();

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  const output = vscode.window.createOutputChannel("takt80");
  const sources = vscode.workspace.createFileSystemWatcher("**/*.{asm,a80,z80,z80n,inc,sjasm,lua,toml,keys}");
  const restart = () => (restarting = restarting.then(deactivate).then(() => startServer(output, sources)));
  context.subscriptions.push(
    output,
    sources,
    ...COMMANDS.map((command) => vscode.commands.registerCommand(`takt80.${command}`, () => run(command))),
    vscode.commands.registerCommand("takt80.restart", restart),
    vscode.tasks.registerTaskProvider("takt80", {
      provideTasks: () => COMMANDS.flatMap((command) => task({ type: "takt80", command }) ?? []),
      resolveTask: ({ definition }) => (COMMANDS.includes(definition.command) ? task(definition) : undefined),
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("takt80") && restart()),
  );
  restart();
}

async function deactivate() {
  const stopping = client;
  client = undefined;
  // It throws if the server never started, which has been reported already.
  await stopping?.dispose().catch(() => {});
}

function settings() {
  const all = vscode.workspace.getConfiguration("takt80");
  const folder = vscode.workspace.workspaceFolders?.[0];
  const main = all.get("main", "");
  return {
    folder,
    program: all.get("path", "") || "takt80",
    // An absolute path cannot be taken for an option.
    main: main ? path.resolve(folder?.uri.fsPath ?? "", main) : undefined,
    common: all.get("arguments", /** @type {string[]} */ ([])),
    build: all.get("buildArguments", /** @type {string[]} */ ([])),
  };
}

/**
 * @param {vscode.OutputChannel} outputChannel
 * @param {vscode.FileSystemWatcher} fileEvents
 */
async function startServer(outputChannel, fileEvents) {
  if (!vscode.workspace.isTrusted) return;
  const { program, main, common } = settings();
  client = new LanguageClient(
    "takt80",
    { command: program, args: ["lsp", ...(main ? [main] : []), ...common] },
    { documentSelector: [{ scheme: "file", language: "takt80" }], outputChannel, synchronize: { fileEvents } },
  );
  await client.start().catch(() => {
    vscode.window.showErrorMessage(`"${program} lsp" did not start. Check the settings takt80.path and takt80.arguments.`);
  });
}

/** @param {Command} command */
async function run(command) {
  if (!vscode.workspace.isTrusted) {
    return vscode.window.showErrorMessage("takt80 runs only in a trusted workspace.");
  }
  const chosen = task({ type: "takt80", command });
  return chosen
    ? vscode.tasks.executeTask(chosen)
    : vscode.window.showErrorMessage("Open the main source, or name it in the setting takt80.main.");
}

/** @param {vscode.TaskDefinition} definition */
function task(definition) {
  /** @type {Command} */
  const command = definition.command;
  const { folder, program, main, common, build } = settings();
  const source = main ?? usualMain(folder);
  if (!source) return undefined;
  const own = { build: [...build, "--errors", "short"], check: ["--errors", "short"], play: ["--no-open"] }[command];
  const cwd = folder?.uri.fsPath ?? path.dirname(source);
  // A relative name keeps the report's lines short.
  const name = path.relative(cwd, source).replace(/^-/, "./-");
  const onAddress = command === "play" ? openPage : undefined;
  // A ProcessExecution would replace a `${...}` in a file's name.
  const execution = new vscode.CustomExecution(async () => {
    const proxy = command === "play" ? await proxyArguments() : [];
    return new ProcessTerminal(program, [command, name, ...common, ...own, ...proxy], cwd, onAddress);
  });
  return new vscode.Task(definition, folder ?? vscode.TaskScope.Workspace, command, "takt80", execution, "$takt80");
}

/** @param {vscode.WorkspaceFolder | undefined} folder */
function usualMain(folder) {
  const usual = folder && path.join(folder.uri.fsPath, "main.asm");
  if (usual && fs.existsSync(usual)) return usual;
  const open = vscode.window.activeTextEditor?.document;
  return open?.languageId === "takt80" && open.uri.scheme === "file" ? open.uri.fsPath : undefined;
}

/** A remote editor shows a port at an address of its own. `play` refuses every host but its own, unless it is told. */
async function proxyArguments() {
  if (!vscode.env.remoteName) return [];
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = /** @type {net.AddressInfo} */ (probe.address());
  await once(probe.close(), "close");
  const outside = await vscode.env.asExternalUri(vscode.Uri.parse(`http://127.0.0.1:${port}/`));
  return ["--port", String(port), "--proxy", outside.with({ query: "" }).toString(true)];
}

/** @param {string} address */
function openPage(address) {
  vscode.env.openExternal(vscode.Uri.parse(address));
}

module.exports = { activate, deactivate };
