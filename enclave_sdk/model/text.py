"""Text from elsewhere, made safe to show."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """With no control codes for a terminal to obey."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else " " for each in _COLOUR.sub("", text).expandtabs())
