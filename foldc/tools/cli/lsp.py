"""`foldc lsp`: serve an editor over standard input and output."""

import argparse
import gc
import io
import json
import logging
import os
import sys
from typing import Any

from pygls.exceptions import JsonRpcException

from foldc.syntax.grammar import grammar
from foldc.tools.lsp.server import server


class _EditorPipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            # The server has nothing to save, and an orderly exit would wait for the thread that reads its input.
            os._exit(0)


def _is_fault(record: logging.LogRecord) -> bool:
    """A refusal has gone to the editor as an answer, and a message that is cut short means that the editor is gone."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException | json.JSONDecodeError))


def configure(parser: argparse.ArgumentParser) -> None:
    # Some clients add it by themselves.
    parser.add_argument("--stdio", action="store_true", help="the default, and the only transport")
    parser.epilog = "An editor starts this command. It reads no data and runs none of your Python."


def run(arguments: argparse.Namespace) -> int:
    grammar()
    # A full collection over all that was imported would hold up an answer.
    gc.freeze()
    log = logging.StreamHandler()
    log.addFilter(_is_fault)
    logging.getLogger("pygls").addHandler(log)
    # pygls closes its stream at `exit`, so it gets one of its own.
    server.start_io(stdout=io.BufferedWriter(_EditorPipe(sys.stdout.fileno(), "w", closefd=False)))
    return 0
