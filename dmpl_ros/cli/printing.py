"""Printing text that came from users' files."""

import sys


def printable(line: str) -> str:
    """Keep names from a file from being taken as commands to the terminal, or failing in its encoding."""
    plain = "".join(letter if letter.isprintable() else "?" for letter in line)
    return plain.encode(encoding := sys.stdout.encoding or "utf-8", "replace").decode(encoding)
