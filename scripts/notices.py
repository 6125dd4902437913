"""Writes THIRD-PARTY-NOTICES.txt: the licences of the crates that are linked into a wheel.

With --check it writes nothing, and fails if that file no longer follows from Cargo.lock.
"""

import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
NOTICES = ROOT / "THIRD-PARTY-NOTICES.txt"
# The release workflow builds a wheel for each of these.
TARGETS = (
    *("x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-pc-windows-msvc"),
    *("x86_64-apple-darwin", "aarch64-apple-darwin"),
)
# A crate that offers none of these needs a decision by a person.
ACCEPTED = ("MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause")
NOTICE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)
MIT_GRANT = "Permission is hereby granted"
HEADING = """\
The compiled module of bgms-rs links Rust's standard library and the crates below, unchanged. The
source of each is at https://crates.io/crates/NAME/VERSION. Where a crate offers the MIT licence
among others, it is used under that one. scripts/notices.py writes this file from Cargo.lock."""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


def linked_crates() -> list[dict[str, Any]]:
    """Macros and build scripts only run in the compiler, so they are left out."""
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "-p=bgms-py", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    found = {(one["name"], one["version"]): one for one in packages if one["source"]}
    return [found[crate] for crate in sorted(linked & found.keys())]


def mit_licence(holders: str) -> str:
    terms = (ROOT / "LICENSE-MIT").read_text(encoding="utf-8").partition(MIT_GRANT)
    return f"MIT License\n\nCopyright (c) {holders}\n\n{terms[1]}{terms[2]}"


def notices_of(crate: dict[str, Any]) -> Iterator[str]:
    """The notices that a crate ships, which include those of any code that it has ported."""
    offered = re.split(" OR |/", crate["license"] or "")
    if " AND " in (crate["license"] or "") or not set(offered) & set(ACCEPTED):
        sys.exit(
            f"{crate['name']} has the licence {crate['license']}. Check that it may be linked."
        )
    folder, texts = Path(crate["manifest_path"]).parent, []
    for name in sorted(file.name for file in folder.iterdir() if file.is_file()):
        is_declined = "MIT" in offered and re.search(r"(?i)license-(apache|zlib|bsd)", name)
        if NOTICE_FILE.match(name) and not is_declined:
            texts.append((folder / name).read_text(encoding="utf-8"))
    # Some crates state the MIT licence in their manifest, and ship no copy of it.
    if "MIT" in offered and not any(MIT_GRANT in text for text in texts):
        authors = ", ".join(author.partition(" <")[0] for author in crate["authors"])
        yield mit_licence(authors or f"the authors of {crate['name']}")
    elif not texts:
        sys.exit(f"{crate['name']} ships no licence.")
    yield from texts


def notices() -> str:
    """Each distinct text once, below the crates that it is for."""
    pairs = [("Rust's standard library", mit_licence("The Rust Project Contributors"))]
    for crate in linked_crates():
        pairs += [(f"{crate['name']} {crate['version']}", text) for text in notices_of(crate)]
    by_words: dict[str, tuple[str, list[str]]] = {}
    for name, text in pairs:
        by_words.setdefault(" ".join(text.split()), (text, []))[1].append(name)
    sections = [HEADING]
    for text, names in by_words.values():
        title = textwrap.fill(", ".join(names), 100, break_on_hyphens=False)
        body = "\n".join(line.rstrip() for line in text.strip("\n").splitlines())
        sections.append(f"{'=' * 100}\n{title}\n{'=' * 100}\n\n{body}")
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        NOTICES.write_text(notices(), encoding="utf-8", newline="\n")
    elif NOTICES.read_text(encoding="utf-8") != notices():
        sys.exit(f"{NOTICES.name} is out of date. Run: python scripts/notices.py")
