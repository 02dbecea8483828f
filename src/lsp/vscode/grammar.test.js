// Runs the grammar in the tokeniser that VS Code uses.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

/** A line, a token in it, and how that token's scope begins. */
const CASES = [
  ["start:  ld a,$FF", "start", "entity.name.function"],
  ["start:  ld a,$FF", "ld", "keyword.other.instruction"],
  ["start:  ld a,$FF", "$FF", "constant.numeric"],
  ["block:  dw 0", "block", "entity.name.function"],
  [" ld hl,(block)", "block", "variable.other"],
  [".row    djnz .row", ".row", "entity.name.function"],
  ["LD A,#C0", "LD", "keyword.other.instruction"],
  ["LD A,#C0", "#C0", "constant.numeric"],
  ["BUILDSNA", "BUILDSNA", "keyword.control.directive"],
  [" ex af,af' ; it's late", "; it's late", "comment"],
  [" cp ';' : ret", "ret", "keyword.other.instruction"],
  [' db ";@ sync"', ";@ sync", "string"],
  [" call address", "address", "variable.other"],
  [" halt ;@ sync; every 1 frame", "every", "keyword.control.contract"],
  [" jp (hl) ; on we go ;@ goes to one", "goes to", "keyword.control.contract"],
  [";@ loop 1..8 // why", "// why", "comment"],
  [";@ loop 1..8", "..", "keyword.operator"],
  ["; halt ;@ sync", "; halt ;@ sync", "comment"],
];

test("each token has its scope", async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async (scope) => {
      const file = require.resolve("./takt80.tmLanguage.json");
      return scope === "source.takt80" ? textmate.parseRawGrammar(fs.readFileSync(file, "utf8"), file) : null;
    },
  });
  const grammar = await registry.loadGrammar("source.takt80");
  for (const [line, text, scope] of CASES) {
    const tokens = grammar?.tokenizeLine(line, textmate.INITIAL).tokens;
    const token = tokens?.find(({ startIndex, endIndex }) => line.slice(startIndex, endIndex) === text);
    assert.equal(token?.scopes.at(-1)?.slice(0, scope.length), scope, `${text} in ${line}`);
  }
});
