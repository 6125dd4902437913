"""Runs every Rust and Python test, on any system.

It needs only Rust and Python, and installs into .venv. PYTEST_ADDOPTS passes options to pytest.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
CARGO_TEST = ["cargo", "test", "--quiet", "--locked"]
PYTEST = ["pytest", "--quiet", "--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile"]


def main() -> None:
    os.chdir(ROOT)
    # Link-time optimisation would add minutes to the build, and changes no result.
    os.environ["CARGO_PROFILE_RELEASE_LTO"] = "false"
    if not PYTHON.exists():
        venv.create(".venv", symlinks=sys.platform != "win32", with_pip=True)
    # Much of each build runs on one core, so the two share the machine.
    with subprocess.Popen([*CARGO_TEST, "--no-run"]):
        subprocess.check_call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]"])
    subprocess.check_call(CARGO_TEST)
    subprocess.check_call([PYTHON, "-m", *PYTEST])


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
