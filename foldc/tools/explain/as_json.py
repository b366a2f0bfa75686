"""An explanation for programs."""

import json

from foldc.tools.explain.explanation import Findings

# Goes up when a field is removed or changes its meaning.
VERSION = 2


def render(explanation: Findings) -> str:
    return json.dumps({"version": VERSION, **vars(explanation)}, indent=2, default=vars) + "\n"
