"""Shows an explanation's findings in a format that is chosen by name."""

from dataclasses import dataclass, replace
from importlib import import_module

from foldc.model.errors import UsageError
from foldc.tools.explain.explanation import Findings

# Each has a module `as_NAME` here, with a `render` function. The first is the default.
FORMATS = ("text", "json", "mermaid", "dot", "html")


def render(findings: Findings, format: str) -> str:
    if format not in FORMATS:
        raise UsageError(f"no format `{format}`; the formats are {', '.join(FORMATS)}")
    text: str = import_module(f"{__package__}.as_{format}").render(findings)
    return text


@dataclass(frozen=True, repr=False)
class Explanation(Findings):
    """Findings that show themselves at a prompt and in a notebook."""

    def render(self, format: str = FORMATS[0], *, full: bool = False) -> str:
        return render(replace(self, full=full), format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from foldc.tools.explain.as_html import fragment

        return fragment(self)
