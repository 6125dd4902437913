"""Users' words, made safe to print, and quoted to be typed."""

import re
import shlex
import sys
from collections.abc import Iterable

# Unicode's control characters, the marks that reverse the direction of all that follows, and what
# else XML cannot hold.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A word that means only itself to cmd.exe and to PowerShell.
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:,./\\-]+")


def escape_controls(line: str) -> str:
    """Spell out, as Python does, the characters that a terminal would obey or a file refuse."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], line)


def printable(line: str) -> str:
    """Spell out the controls, and also whatever the encoding of standard output lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return escape_controls(line).encode(encoding, "backslashreplace").decode(encoding)


def quoted(word: str) -> str:
    """A word as it is typed in this system's shell, to reach a program unchanged."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # cmd.exe knows only double quotes. It and PowerShell both take two of them for one, and a
    # program takes two backslashes for one if they come before a quote.
    return '"{}"'.format(re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""'))


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))
