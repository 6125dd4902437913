"""Runs the Python code of the README and of every page under docs/.

The blocks of a page run in order, in one namespace and in an empty folder that holds the example
data as survey.csv, survey.xlsx and survey.sav. A block that follows the line
`<!-- not run: REASON -->` is only compiled. To keep this quick, every public function that samples
does so briefly, and the call of a report is only checked against its signature.
"""

import functools
import inspect
import re
import textwrap
import tomllib
from pathlib import Path
from unittest.mock import create_autospec

import pyreadstat
import pytest

import bgms
from bgms.jobs.analysis import AnalysisJob
from tests.systems import WINE

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(
    r"^(<!-- not run: .*-->\s*)?^( *)```(?:python|py)\n((?s:.*?))^\2```", re.MULTILINE
)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]
LONGEST = {"iter": 100, "warmup": 150}
FEWEST = {"iter": 100, "replicates": 2}


def briefly(function, longest=LONGEST):
    @functools.wraps(function)
    def sample(*arguments, **options):
        limits = {name: min(options.get(name) or most, most) for name, most in longest.items()}
        return function(*arguments, **{**options, **limits})

    return sample


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder, survey = tmp_path_factory.mktemp("examples"), bgms.datasets.anes96()
    survey.to_csv(folder / "survey.csv", index=False)
    survey.to_excel(folder / "survey.xlsx", index=False)
    pyreadstat.write_sav(survey, folder / "survey.sav")
    return list(folder.iterdir())


@pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
@pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.filterwarnings("ignore:More than 20 figures")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_code_of_a_page_runs(page, example_files, tmp_path, monkeypatch):
    for file in example_files:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    monkeypatch.chdir(tmp_path)
    for name, function in inspect.getmembers(bgms, inspect.isfunction):
        if LONGEST.keys() <= inspect.signature(function).parameters.keys():
            monkeypatch.setattr(bgms, name, briefly(function))
    # A report is slow whatever the fit, and has tests of its own.
    for owner in (bgms.Fit, bgms.TemporalFit):
        monkeypatch.setattr(owner, "report", create_autospec(owner.report))
    monkeypatch.setattr(AnalysisJob, "_deliver_pictures", lambda *_: None)
    for owner in (bgms, bgms.Fit, bgms.TemporalFit, bgms.TemporalScenario):
        monkeypatch.setattr(owner, "power", briefly(owner.power, FEWEST))

    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "docs"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the line of the page.
        source = "\n" * text.count("\n", 0, block.start(3)) + textwrap.dedent(block[3])
        code = compile(source, str(page), "exec")
        if WINE and "distributed" in source:
            pytest.skip("under Wine, Dask never ends the calibration of its clock")
        if not block[1]:
            exec(code, namespace)


def pages_in(navigation):
    if isinstance(navigation, str):
        return [navigation]
    parts = navigation.values() if isinstance(navigation, dict) else navigation
    return [page for part in parts for page in pages_in(part)]


def test_the_navigation_lists_every_page_once():
    """The site's generator does not warn of a page that the navigation leaves out."""
    site = tomllib.loads((ROOT / "zensical.toml").read_text(encoding="utf-8"))["project"]
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert sorted(pages_in(site["nav"])) == sorted(pages)


def test_the_reference_has_every_public_name():
    text = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/api/*.md"))
    assert set(bgms.__all__) <= set(re.findall(r"^::: bgms\.(\w+)", text, re.MULTILINE))
