"""Putting any text into Python source, as a literal or a comment."""


def text_block(text: str) -> str:
    """A triple-quoted literal that holds exactly `text`, and keeps its line breaks readable."""
    if text.replace("\n", "").isprintable():
        raw = "r" if "\\" in text else ""
        for quotes in ('"""', "'''"):
            if quotes not in text and not text.endswith((quotes[0], "\\")):
                return f"{raw}{quotes}{text}{quotes}"
    escaped = "".join(char if char in "\n\"'" else repr(char)[1:-1] for char in text).replace('"""', '""\\"')
    if escaped.endswith('"') and not _is_escaped_quote(escaped):
        escaped = escaped[:-1] + '\\"'
    return f'"""{escaped}"""'


def _is_escaped_quote(text: str) -> bool:
    before = text[:-1]
    return (len(before) - len(before.rstrip("\\"))) % 2 == 1


def comment_text(text: str) -> str:
    """Text made safe for one line of a comment."""
    return "".join(char if char.isprintable() else " " for char in text)
