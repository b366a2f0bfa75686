"""However the editor goes away, the server ends with status 0 and says nothing."""

import json
import subprocess
import sys
from subprocess import PIPE

import pytest


def message(method, **fields):
    body = json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


INITIALIZE = message("initialize", id=1, params={"capabilities": {}})
NOWHERE = {"textDocument": {"uri": "file:///p.fold"}, "position": {"line": 0, "character": 0}, "newName": "a"}
REFUSED = message("textDocument/rename", id=2, params=NOWHERE)


@pytest.mark.parametrize(
    ("sent", "closed"),
    [
        (INITIALIZE + REFUSED + message("shutdown", id=3) + message("exit"), None),
        (INITIALIZE + REFUSED[:-9], "stdin"),
        (INITIALIZE, "stdout"),
    ],
    ids=["shutdown", "closed input", "closed output"],
)
def test_exit(sent, closed):
    with subprocess.Popen([sys.executable, "-m", "foldc", "lsp"], stdin=PIPE, stdout=PIPE, stderr=PIPE) as server:
        if closed == "stdout":
            server.stdout.close()
        server.stdin.write(sent)
        server.stdin.flush()
        if closed == "stdin":
            server.stdin.close()
        assert (server.wait(60), server.stderr.read()) == (0, b"")
