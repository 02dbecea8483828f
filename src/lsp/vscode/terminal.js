// Shows a program's output in a task's terminal. No shell reads its arguments.
"use strict";

const { spawn } = require("node:child_process");
const vscode = require("vscode");

const CTRL_C = "\x03";
/** With the blank after it, which shows that all of it has arrived. */
const ADDRESS = /^playing .* at (https?:\/\/\S+\?key=\w+)\s/m;

/** @implements {vscode.Pseudoterminal} */
class ProcessTerminal {
  /** @type {vscode.EventEmitter<string>} */
  #written = new vscode.EventEmitter();
  /** @type {vscode.EventEmitter<number>} */
  #closed = new vscode.EventEmitter();
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #child;
  #printed = "";
  onDidWrite = this.#written.event;
  onDidClose = this.#closed.event;

  /**
   * @param {string} program
   * @param {string[]} args
   * @param {string} cwd
   * @param {(address: string) => void} [onAddress] Gets the address of the page that `play` serves.
   */
  constructor(program, args, cwd, onAddress) {
    this.program = program;
    this.args = args;
    this.cwd = cwd;
    this.onAddress = onAddress;
  }

  open() {
    const child = spawn(this.program, this.args, { cwd: this.cwd, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => this.#show(text));
    }
    child.on("error", (error) => this.#show(`${error.message}. Check the setting takt80.path.\n`));
    child.on("close", (status) => this.#closed.fire(status ?? 1));
    this.#child = child;
  }

  close() {
    this.#child?.kill("SIGINT");
  }

  /** @param {string} keys */
  handleInput(keys) {
    if (keys.includes(CTRL_C)) this.close();
  }

  /** @param {string} text */
  #show(text) {
    this.#written.fire(text.replace(/\r?\n/g, "\r\n"));
    if (!this.onAddress) return;
    this.#printed += text;
    const address = ADDRESS.exec(this.#printed)?.[1];
    if (address) {
      this.onAddress(address);
      this.onAddress = undefined;
    }
  }
}

module.exports = { ProcessTerminal };
