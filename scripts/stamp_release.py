"""Puts the owner's address and authors, from Cargo.toml, into the files that are published.

The release workflow runs it on its own checkout, with the tag as its argument. What it changes is
not to be committed: the README's links must stay relative in the repository.
"""

import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# The targets of Markdown's links and of HTML's attributes, unless they have a scheme.
RELATIVE_LINK = re.compile(
    r'(\]\(|\b(?:src|href)="|^\[[^]]+\]: +)(?![a-z]+:)([^)"\s]+)', re.MULTILINE
)
PICTURES = (".png", ".svg", ".jpg", ".gif")


def owned(root: Path) -> dict[str, Any]:
    """The version, the repository and the authors."""
    return dict(tomllib.loads(_read(root / "Cargo.toml"))["workspace"]["package"])


def version_faults(root: Path) -> list[str]:
    version, files = owned(root)["version"], ("CITATION.cff", "r/DESCRIPTION", "CHANGELOG.md")
    line = re.compile(rf"^([Vv]ersion:|##) {re.escape(version)}$", re.MULTILINE)
    return [f"{x} lacks the version {version}." for x in files if not line.search(_read(root / x))]


def faults(root: Path, tag: str | None, running_in: str | None) -> list[str]:
    """What forbids a release. `running_in` is the ACCOUNT/NAME of the workflow's repository."""
    package, found = owned(root), version_faults(root)
    address = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+)", package["repository"])
    if not address:
        found.append("In Cargo.toml, set repository to https://github.com/ACCOUNT/NAME.")
    elif running_in and address[1].casefold() != running_in.casefold():
        found.append(f"Cargo.toml names the repository {address[1]}, but this is {running_in}.")
    if not re.fullmatch(r"[^<>]+ <\S+@\S+>", next(iter(package["authors"]), "")):
        found.append('In Cargo.toml, begin authors with the maintainer, as "NAME <EMAIL>".')
    if tag and tag != f"v{package['version']}":
        found.append(f"The tag is {tag}, but the version in Cargo.toml is {package['version']}.")
    return found


def for_pypi(readme: str, repository: str, tag: str) -> str:
    """PyPI shows the README without the files beside it, so each link leads to the tagged file."""

    def absolute(link: re.Match[str]) -> str:
        target = f"README.md{link[2]}" if link[2].startswith("#") else link[2]
        if target.endswith(PICTURES):
            raw = repository.replace("github.com", "raw.githubusercontent.com", 1)
            return f"{link[1]}{raw}/{tag}/{target}"
        return f"{link[1]}{repository}/blob/{tag}/{target}"

    released = (
        "`pip install bgms-rs` installs it with no compiler. What follows builds it yourself."
    )
    # Every other part lies between fences, and is code.
    parts = re.sub(r"It is not on PyPI yet[^.]*\.", released, readme).split("```")
    parts[::2] = [RELATIVE_LINK.sub(absolute, prose) for prose in parts[::2]]
    return "```".join(parts)


def stamp(root: Path) -> None:
    package = owned(root)
    repository, tag, authors = package["repository"], f"v{package['version']}", package["authors"]
    addresses = {
        "Source": repository,
        "Documentation": f"{repository}/tree/{tag}/docs",
        "Changelog": f"{repository}/blob/{tag}/CHANGELOG.md",
        "Issues": f"{repository}/issues",
    }
    urls = "".join(f'{name} = "{address}"\n' for name, address in addresses.items())
    people = (
        f"Author: {', '.join(authors)}\nMaintainer: {authors[0]}\n"
        f"URL: {repository}\nBugReports: {addresses['Issues']}"
    )
    stamped = {
        "README.md": for_pypi(_read(root / "README.md"), repository, tag),
        "pyproject.toml": f"{_read(root / 'pyproject.toml')}\n[project.urls]\n{urls}",
        "r/DESCRIPTION": re.sub(
            r"Author: .*\nMaintainer: .*", lambda _: people, _read(root / "r/DESCRIPTION")
        ),
    }
    for name, text in stamped.items():
        (root / name).write_text(text, encoding="utf-8", newline="\n")


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


if __name__ == "__main__":
    if found := faults(ROOT, next(iter(sys.argv[1:]), None), os.environ.get("GITHUB_REPOSITORY")):
        sys.exit("\n".join(found))
    stamp(ROOT)
