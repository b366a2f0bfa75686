"""An explanation for programs."""

import json

from foldc.tools.explain.explanation import Findings

# Goes up when a field is removed or changes its meaning.
VERSION = 2
_FOR_DRAWING = ("sources", "compounds", "internal", "full")


def render(explanation: Findings) -> str:
    fields = {name: value for name, value in vars(explanation).items() if name not in _FOR_DRAWING}
    return json.dumps({"version": VERSION, **fields}, indent=2, default=vars) + "\n"
