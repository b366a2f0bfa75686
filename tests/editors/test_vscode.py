"""The TextMate grammar colours as the parser reads, and the extension packs."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from editors.textmate import FILE, textmate_grammar
from foldc.syntax.grammar import terminal_names
from foldc.syntax.parser import parse
from tests.needs import need
from tests.support import ROOT

NAMED_LIKE_KEYWORDS = """\
read csv("a # b") { map: int, order: text, set: list<text> }
  -> map { set limit = map + 1, on = r'\\'' ; select map, set, `if` }
"""


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    need("node", "npm")
    folder = tmp_path_factory.mktemp("extension") / "vscode"
    shutil.copytree(ROOT / "editors/vscode", folder, ignore=shutil.ignore_patterns("node_modules", "*.vsix"))
    subprocess.run(["npm", "ci", "--prefer-offline", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder


def test_the_grammar_is_up_to_date():
    assert FILE.read_text() == textmate_grammar(), "run: python -m editors.textmate"


def check_colours(extension):
    texts = [NAMED_LIKE_KEYWORDS, *(file.read_text() for file in sorted(ROOT.glob("samples/*/*.fold")))]
    for page in sorted(ROOT.glob("docs/*.md")):
        texts += re.findall(r"```fold.*\n((?s:.*?))```", page.read_text())
    script, libraries = Path(__file__).with_name("scopes.js"), {"NODE_PATH": str(extension / "node_modules")}
    answer = subprocess.check_output(
        ["node", script], input=json.dumps(texts), text=True, cwd=extension, env=os.environ | libraries
    )
    kinds = {"STRING": "string", "NUMBER": "constant.numeric", "COMMENT": "comment"}
    wrong, keywords = [], set()
    for text, scopes in zip(texts, json.loads(answer), strict=True):
        syntax, starts = parse(text, ""), {(line + 1, start + 1): scope for line, start, _, scope in scopes}
        for token in (*(token for tokens in syntax.tokens for token in tokens), *syntax.comments):
            scope = starts.get((token.span.line, token.span.column), "")
            is_keyword = scope.startswith(("keyword", "constant.language"))
            if token.type in kinds:
                is_right = scope.startswith(kinds[token.type])
            elif token.type == "NAME":
                # `else null` takes a name.
                is_right = not is_keyword or token.text == "null"
            else:
                keywords.add(token.text)
                is_right = is_keyword or not token.text.isalpha()
            wrong += [(token.text, scope, text.split("\n")[token.span.line - 1])] * (not is_right)
    assert wrong == []
    assert len(keywords) > 0.8 * len(terminal_names())


def test_the_extension(extension):
    """One test, so that parallel runs install the packages once."""
    check_colours(extension)
    subprocess.run(["npm", "run", "package"], cwd=extension, check=True)
    with zipfile.ZipFile(extension / "foldc.vsix") as packed:
        manifest = json.loads(packed.read("extension/package.json"))
        [language], [grammar] = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
        needed = [
            manifest["main"],
            language["configuration"],
            grammar["path"],
            "node_modules/vscode-languageclient/node.js",
        ]
        assert {f"extension/{name}" for name in needed} <= set(packed.namelist())
