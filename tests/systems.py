"""What tests do differently on Windows."""

import ctypes
import errno
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def as_typed(line):
    """The words that a program gets from this line in the system's shell: sh, or cmd.exe."""
    echo = f'"{sys.executable}" -S -c "import json, sys; print(json.dumps(sys.argv[1:]))"'
    return json.loads(subprocess.check_output(f"{echo} {line}", shell=True))


@contextmanager
def held_open(path):
    """The file is open, as in Excel. Where that forbids nothing, Windows' refusals are imitated."""

    def refusing(rename):
        def checked(source, target):
            for file, code in (source, 32), (target, 5):
                if Path(file).resolve() == Path(path).resolve():
                    error = PermissionError(errno.EACCES, "Access is denied", str(source))
                    error.winerror = code
                    raise error
            return rename(source, target)

        return checked

    if WINDOWS:
        with Path(path).open("rb"):
            yield
    else:
        with mock.patch.multiple(
            Path, rename=refusing(Path.rename), replace=refusing(Path.replace)
        ):
            yield
