"""The manual's set-up makes a real bash complete the command."""

import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

from tests.needs import need
from tests.support import ROOT

TYPED = {
    "expl": "explain",
    "run pip\t--no-f": "run pipe line.fold --no-fold",
    "run p.fold --target sp": "run p.fold --target spark",
    "import dat": "import data/",
}


def test_bash(tmp_path):
    need("bash")
    [setup] = re.findall(r'eval "\$\(foldc completion bash\)"', (ROOT / "docs/commands.md").read_text())
    (tmp_path / "pipe line.fold").touch()
    (tmp_path / "data").mkdir()
    (tmp_path / "rc").write_text(f'{setup}\nshow() {{ shift; echo "<<$*>>"; }}\n')
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}
    ours, theirs = pty.openpty()
    # Control-A goes to the start of the line, to show it in place of running it.
    keys = "".join(f"foldc {typed}\t\x01show \n" for typed in TYPED)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    bash = subprocess.Popen(
        ["bash", "--rcfile", "rc", "-i"], cwd=tmp_path, env=environment, start_new_session=True, **streams
    )
    try:
        os.write(ours, keys.encode())
        screen = b""
        while screen.count(b">>") < len(TYPED) and select.select([ours], [], [], 60)[0]:
            screen += os.read(ours, 4096)
    finally:
        bash.kill()
        bash.wait()
        os.close(ours)
        os.close(theirs)
    assert re.findall("<<(.*?)>>", screen.decode()) == list(TYPED.values())
