const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start() {
  const command = vscode.workspace.getConfiguration("foldc").get("path");
  client = new LanguageClient("foldc", { command, args: ["lsp"] }, { documentSelector: [{ language: "fold" }] });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`Cannot start "${command} lsp". Install foldc, or set foldc.path.`);
  }
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = (context) => {
  const restart = (change) => change.affectsConfiguration("foldc.path") && stop().then(start);
  context.subscriptions.push(vscode.workspace.onDidChangeConfiguration(restart));
  return start();
};
exports.deactivate = stop;
