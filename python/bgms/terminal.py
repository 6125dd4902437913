"""Users' words, made safe to print."""

import re
import sys

# Unicode's control characters, and the marks that reverse the direction of all that follows.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(line: str) -> str:
    """Spell out, as Python does, the characters that a terminal would obey rather than show."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], line)


def printable(line: str) -> str:
    """Spell out the controls, and also whatever the encoding of standard output lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return escape_controls(line).encode(encoding, "backslashreplace").decode(encoding)
