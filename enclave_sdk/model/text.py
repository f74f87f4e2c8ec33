"""Text from elsewhere, made fit to show."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """With no control codes for a terminal to obey."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else " " for each in _COLOUR.sub("", text).expandtabs())


def natural(name: str) -> list[str | int]:
    """A sort key that puts node-2 before node-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
