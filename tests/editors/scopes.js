// Takes a JSON list of texts, and gives for each the [line, start, end, scope] of its tokens, as VS Code finds them.
const fs = require("fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function main() {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => JSON.parse(fs.readFileSync("syntaxes/fold.tmLanguage.json", "utf8")),
  });
  const grammar = await registry.loadGrammar("source.fold");
  const scopes = (text) => {
    let state = textmate.INITIAL;
    return text.split("\n").flatMap((line, number) => {
      const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
      state = ruleStack;
      return tokens.map((token) => [number, token.startIndex, token.endIndex, token.scopes.at(-1)]);
    });
  };
  console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(scopes)));
}

main();
