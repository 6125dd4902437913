"""What Windows does differently: its shell, its encoding, and its files that are open.

These run on every system. Only Windows forbids anything for an open file, so others imitate it.
"""

import contextlib
import io
import mimetypes
from pathlib import Path
from types import SimpleNamespace

import pytest

import bgms
from bgms import atomic, terminal
from bgms.app.routes import make_app
from bgms.app.workspace import Workspace
from bgms.results.edges import without_symbols
from tests.kinds import KINDS
from tests.systems import as_typed, held_open

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

# Each word, as it is typed in cmd.exe.
WORDS = {
    "vote=1,0": "vote=1,0",
    r"C:\data\survey.csv": r"C:\data\survey.csv",
    "GAD*": '"GAD*"',
    "mood=very low,low": '"mood=very low,low"',
    "don't": '"don\'t"',
    "<=5|R&D;(x)^": '"<=5|R&D;(x)^"',
    '"a,b & c"=1': '"""a,b & c""=1"',
    'a\\"b': r'"a\\""b"',
    "My Documents\\": r'"My Documents\\"',
    "": '""',
}


def test_windows_is_given_double_quotes(monkeypatch):
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="win32"))
    assert {word: terminal.quoted(word) for word in WORDS} == WORDS


def test_the_shell_passes_on_what_was_quoted():
    words = [*WORDS, "très élevé", "50%"]
    assert as_typed(terminal.command_line(words)) == words


@pytest.mark.parametrize("kind", ["imputed", "moderated", "comparison", "temporal"])
def test_results_print_in_windows_1252(kind):
    fit = KINDS[kind](iter=20)
    results, networks = [fit, fit.summary(), fit.methods(), fit.warnings, fit.edges()], [fit]
    if kind == "temporal":
        networks = [fit.temporal, fit.between]
        results += [fit.draws("temporal"), fit.temporal.stability("weight").ranks]
    elif kind == "comparison":
        networks = [fit.group(0)]
        results += [
            fit.centrality_difference(),
            fit.by_group("pairwise"),
            fit.edges(scale="weight"),
        ]
    elif kind == "moderated":
        results.append(fit.moderation("age").edges(scale="weight"))
    for network in networks:
        results += [network.centrality_draws(), network.stability().ranks]
        for scale in ("weight", "standardized"):
            results += [network.edges(scale=scale), network.centrality(scale=scale)]
            results.append(network.centrality("expected_influence", scale=scale))
    with contextlib.redirect_stdout(pipe := io.TextIOWrapper(io.BytesIO(), "cp1252")):
        print(*results, flush=True)
    assert b"\\u" not in pipe.buffer.getvalue()


def test_a_scale_loses_its_own_symbols_but_not_a_users_letters():
    scale = "strength Σ|ω|, Σπάρτη − ω3"
    assert without_symbols(scale) == "strength (sum of |weight|), Σπάρτη - ω3"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(atomic, "_PAUSES", ())


@pytest.mark.usefixtures("impatient")
def test_an_open_file_is_named_and_left_as_it_was(tmp_path):
    atomic.write(path := tmp_path / "edges.csv", "earlier")
    with held_open(path), pytest.raises(PermissionError, match=r"another program.*edges\.csv"):
        atomic.write(path, "later")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


def test_a_file_that_is_open_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    def open_meanwhile(file):
        scanner.enter_context(held_open(path))
        monkeypatch.setattr(atomic.time, "sleep", lambda seconds: seconds and scanner.close())
        file.write(b"later")

    atomic.write(path := tmp_path / "edges.csv", "earlier")
    with contextlib.ExitStack() as scanner:
        atomic.write_by(path, open_meanwhile)
    assert path.read_text() == "later"


@pytest.mark.usefixtures("impatient")
def test_a_run_is_saved_beside_a_checkpoint_that_is_open_and_goes_on_from_there(tmp_path):
    def open_it(*_):
        reader.close()
        reader.enter_context(held_open(path))

    path, run = tmp_path / "run.nc", KINDS["gaussian"]
    run(iter=20, checkpoint=path)
    with contextlib.ExitStack() as reader, pytest.warns(bgms.BgmsWarning) as caught:
        whole = run(iter=60, checkpoint=path, progress_callback=open_it)
    assert "is open in another program" in str(caught[0].message)
    assert bgms.load(path).settings["iter"] == 20

    steps = []
    again = run(iter=60, checkpoint=path, progress_callback=lambda *step: steps.append(step))
    assert steps == []
    assert list(tmp_path.iterdir()) == [path]
    for fit in again, bgms.load(path):
        assert fit.draws("pairwise").identical(whole.draws("pairwise"))


def test_the_spare_checkpoint_of_another_run_is_not_gone_on_from(tmp_path):
    path, run = tmp_path / "run.nc", KINDS["gaussian"]
    run(iter=20, checkpoint=path)
    run(iter=30, seed=2).save(tmp_path / "run.nc.bgms-newer")
    assert run(iter=40, checkpoint=path).edges().equals(run(iter=40).edges())


@pytest.mark.parametrize("name", ["main.js", "page.css", "icon.svg"])
def test_the_page_does_not_take_media_types_from_the_registry(name, tmp_path):
    mimetypes.add_type("text/plain", Path(name).suffix)
    client = make_app(Workspace(tmp_path), "token").test_client()
    with client.get(f"/token/static/{name}") as response:
        assert response.mimetype in ("text/javascript", "text/css", "image/svg+xml")
