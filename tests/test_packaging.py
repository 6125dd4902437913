"""What is published: its versions, its licences, its links and the workflow's pins."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

from scripts import stamp_release

ROOT = Path(__file__).parent.parent
ADDRESS = "https://github.com/some-lab/some-name"
FILES = ("Cargo.toml", "CHANGELOG.md", "CITATION.cff", "README.md", "pyproject.toml")


def text_of(file):
    return file.read_text(encoding="utf-8")


def own(root, repository=ADDRESS, authors='["A Lab <lab@example.org>", "B"]'):
    manifest = re.sub(
        r"(?m)^repository = .*", f'repository = "{repository}"', text_of(ROOT / FILES[0])
    )
    manifest = re.sub(r"(?m)^authors = .*", f"authors = {authors}", manifest)
    (root / "Cargo.toml").write_text(manifest, encoding="utf-8")


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "r").mkdir()
    for name in (*FILES, "r/DESCRIPTION"):
        shutil.copy(ROOT / name, tmp_path / name)
    own(tmp_path)
    return tmp_path


def test_a_release_needs_only_the_address_and_the_authors(checkout):
    tag = f"v{stamp_release.owned(ROOT)['version']}"
    assert stamp_release.faults(checkout, tag, "Some-Lab/some-name") == []
    assert "The tag is v0.0.1" in stamp_release.faults(checkout, "v0.0.1", None)[0]
    assert "but this is a/fork" in stamp_release.faults(checkout, tag, "a/fork")[0]
    own(checkout, "", "[]")
    (checkout / "r/DESCRIPTION").write_text("Version: 0.0.1\n", encoding="utf-8")
    found = " ".join(stamp_release.faults(checkout, tag, None))
    assert re.search("r/DESCRIPTION lacks.*set repository.*begin authors", found)


def test_every_link_on_pypi_leads_to_a_tagged_file(checkout):
    stamp_release.stamp(checkout)
    readme, tag = text_of(checkout / "README.md"), f"v{stamp_release.owned(ROOT)['version']}"
    links = re.findall(r'(?:\]\(|src=")([^)"]+)', readme)
    assert all(link.startswith("https://") for link in links)
    pages, pictures = (
        [link.removeprefix(start) for link in links if link.startswith(start)]
        for start in (
            f"{ADDRESS}/blob/{tag}/",
            f"https://raw.githubusercontent.com/some-lab/some-name/{tag}/",
        )
    )
    assert {Path(picture).suffix for picture in pictures} == {".png"}
    assert "CONTRIBUTING.md" in pages
    assert [x for x in pages + pictures if not (ROOT / x.partition("#")[0]).exists()] == []
    assert "not on PyPI" not in readme


def test_the_packages_take_the_address_and_the_authors(checkout):
    stamp_release.stamp(checkout)
    project = tomllib.loads(text_of(checkout / "pyproject.toml"))["project"]
    assert project["urls"]["Source"] == ADDRESS
    people = (
        f"Author: A Lab <lab@example.org>, B\nMaintainer: A Lab <lab@example.org>\nURL: {ADDRESS}"
    )
    assert people in text_of(checkout / "r/DESCRIPTION")


@pytest.mark.parametrize("name", ["LICENSE-MIT", "LICENSE-APACHE"])
def test_the_crate_has_the_licences_of_the_project(name):
    assert text_of(ROOT / "crates/bgms" / name) == text_of(ROOT / name)


def test_every_action_is_pinned_to_a_commit():
    workflows = "".join(map(text_of, ROOT.glob(".github/workflows/*.yml")))
    assert {len(pin) for pin in re.findall(r"uses: \S+@(\S+)", workflows)} == {40}


def test_the_lock_file_names_no_mirror():
    sources = set(re.findall(r'source = "(.*)"', text_of(ROOT / "Cargo.lock")))
    assert sources == {"registry+https://github.com/rust-lang/crates.io-index"}
