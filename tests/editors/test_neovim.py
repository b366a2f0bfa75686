"""The manual's set-up works in a real editor."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.needs import need
from tests.support import ROOT

SESSION = """
local function await(get)
  assert(vim.wait(60000, function() return get() ~= nil end), "no answer")
  return get()
end
local status
vim.lsp.config("foldc", { on_exit = function(code) status = code end })
vim.cmd.edit("p.fold")
local found = { error = await(function() return vim.diagnostic.get(0)[1] end).message }
found.colour = await(function() return (vim.lsp.semantic_tokens.get_at_pos(0, 0, 0) or {})[1] end).type
local function line_once_it_has(word)
  return await(function() return vim.fn.getline(2):find(word) and vim.fn.getline(2) end)
end
vim.fn.search("amont")
vim.lsp.buf.code_action({ apply = true })
found.fixed = line_once_it_has("amount")
vim.fn.search("positive")
vim.lsp.buf.rename("kept")
found.renamed = line_once_it_has("kept")
vim.api.nvim_buf_set_lines(0, 1, 2, true, { "->map{filter amount>0}->map{}->print" })
vim.lsp.buf.format({ timeout_ms = 60000 })
found.lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
vim.fn.search("amount >")
vim.lsp.buf.definition()
found.definition = await(function() return vim.fn.line(".") == 1 and vim.fn.col(".") or nil end)
vim.lsp.get_clients()[1]:stop()
found.status = await(function() return status end)
io.write(vim.json.encode(found))
"""


def test_neovim(tmp_path):
    need("nvim")
    version = re.search(r"v(\d+)\.(\d+)", subprocess.check_output(["nvim", "--version"], text=True))
    if tuple(map(int, version.groups())) < (0, 11):
        need("nvim-0.11-or-later")
    [setup] = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.S)
    (tmp_path / "init.lua").write_text(setup)
    (tmp_path / "session.lua").write_text(SESSION)
    (tmp_path / "p.fold").write_text('read csv("a") { amount: int }\n  -> map positive { filter amont > 0 } -> print\n')
    homes = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA", "STATE")}
    environment = os.environ | homes | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["nvim", "--headless", "-u", "init.lua", "-l", "session.lua"]
    found = json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=120))
    assert found["error"] == "no column `amont`\ndid you mean `amount`?"
    assert "map { filter amount > 0 }" in "\n".join(found["lines"])
    assert (found["colour"], found["definition"]) == ("keyword", 17)
    assert found["fixed"] == "  -> map positive { filter amount > 0 } -> print"
    assert found["renamed"] == "  -> map kept { filter amount > 0 } -> print"
    assert found["status"] == 0
