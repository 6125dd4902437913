"""The server of ``bgms app``, with no browser: its guards, its files and its words."""

import io
import json
import shlex
import signal
import sys
import time
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest

from bgms.app import words
from bgms.app.distribution import answers, bars
from bgms.app.guards import MOST_BYTES
from bgms.cli import main
from bgms.data.columns import read_column
from bgms.data.mentions import worded
from bgms.data.variables import ROLES, Entry
from tests.served import export, serving
from tests.systems import WINDOWS, WINE


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("temporary")) as server:
        yield server


def cells(state, field):
    return {column["name"]: column[field] for column in state["columns"]}


def ended(server, state):
    """The last run of the state, once it has ended."""
    progress = f"runs/{state['runs'][-1]['number']}/progress"
    while json.loads(server.request("GET", progress)[2])["status"] == "running":
        pass
    return server.state()["runs"][-1]


@pytest.mark.skipif(WINE, reason="under Wine, psutil finds no socket of any process")
def test_it_listens_on_the_loopback_address_alone(server):
    # On Windows, a virtual environment's Python is a launcher, whose child is the server.
    started = psutil.Process(server.process.pid)
    sockets = [x for process in (started, *started.children()) for x in process.net_connections()]
    assert [tuple(x.laddr) for x in sockets if x.status == "LISTEN"] == [("127.0.0.1", server.port)]
    assert server.address == f"http://127.0.0.1:{server.port}{server.path}"


@pytest.mark.parametrize("path", ["", "state", "codebook", "static/main.js", "runs/1/results.zip"])
def test_every_path_needs_the_token(server, path):
    for start in ("/", "/%C3%A9/", f"{server.path[:-2]}/", f"{server.path[:-1]}x/"):
        status, _, body = server.request("GET", start + path)
        assert (status, server.path[1:-1].encode() in body) == (403, False)


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:{}", 200),
        ("Host", "rebound.test:{}", 403),
        ("Host", "127.0.0.1", 403),
        ("Origin", "http://127.0.0.1:{}", 200),
        ("Origin", "http://127.0.0.1:{}0", 403),
        ("Origin", "null", 403),
    ],
)
def test_host_and_origin_must_be_its_own(server, header, value, status):
    headers = {header: value.format(server.port), "Content-Type": "application/json"}
    assert server.request("GET", "state", headers=headers)[0] == status
    assert server.request("POST", "choices", "{}", headers)[0] == status


def test_an_upload_past_the_limit_is_refused_before_any_of_it_is_sent(server):
    declared = {"Content-Length": str(MOST_BYTES + 1)}
    assert server.request("POST", "file?name=large.csv", headers=declared)[0] == 413
    assert f"up to {MOST_BYTES // 10**6} MB" in server.request("GET", "")[2].decode()


@pytest.mark.parametrize("name", ["../out.csv", "a/b.csv", "..", "", "a\n.csv", "a" * 300])
def test_a_name_that_is_no_plain_one_is_refused(server, name):
    before = server.kept_files()
    assert "name cannot be used" in server.upload(name, export("a"))
    assert server.kept_files() == before


def test_a_new_upload_removes_the_last(server):
    for name in ("first.csv", "second.csv"):
        server.upload(name, export("a"))
    assert {"first.csv", "second.csv"} & set(server.kept_files()) == {"second.csv"}


@pytest.mark.skipif(WINDOWS, reason="needs modes")
def test_uploads_are_in_a_private_folder(server):
    assert [folder.stat().st_mode & 0o777 for folder in server.temporary.iterdir()] == [0o700]


def test_the_uploads_of_a_killed_server_are_removed_by_the_next_start(tmp_path):
    with serving(tmp_path) as killed:
        killed.upload("abandoned.csv", export("a"))
        killed.process.kill()
    assert killed.kept_files() == ["abandoned.csv"]
    with serving(tmp_path) as next_one:
        assert next_one.kept_files() == []


@pytest.mark.skipif(WINE, reason="Wine sends no Ctrl-Break to any process")
def test_uploads_are_removed_on_exit_but_not_by_another_server(tmp_path):
    if WINDOWS:
        close = interrupt = signal.CTRL_BREAK_EVENT
    else:
        is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        close, interrupt = signal.SIGTERM if is_nohup else signal.SIGHUP, signal.SIGINT
    with serving(tmp_path) as first:
        first.upload("running.csv", export("a", 2000, 20))
        with serving(tmp_path) as second:
            assert second.path != first.path
            assert second.kept_files() == ["running.csv"]
            second.process.send_signal(close)
            assert second.process.wait(120) == 0
        first.post("choices", {"iter": "20000"})
        assert first.post("runs")["runs"][-1]["status"] == "running"
        assert "is running" in first.upload("other.csv", export("a"))
        first.process.send_signal(interrupt)
        assert first.process.wait(120) == 0
    assert list(tmp_path.iterdir()) == []


def test_the_browser_starts_with_an_address_that_works_once(tmp_path):
    script, seen = tmp_path / "browser.py", tmp_path / "seen"
    script.write_text(f"import sys; open({str(seen)!r}, 'w').write(sys.argv[1])")
    with serving(tmp_path, (), BROWSER=shlex.join([sys.executable, str(script), "%s"])) as server:
        for _ in range(600):
            if seen.exists() and seen.read_text():
                break
            time.sleep(0.1)
        path = seen.read_text().removeprefix(f"http://127.0.0.1:{server.port}")
        assert server.path[1:-1] not in path
        status, headers, _ = server.request("GET", path)
        assert (status, headers["Location"]) == (302, server.path)
        assert server.request("GET", path)[0] == 403


def test_a_port_that_is_taken_is_named(server, capsys):
    assert main(["app", "--no-browser", "--port", str(server.port)]) == 1
    assert f"Port {server.port} is not free" in capsys.readouterr().err


def test_a_tab_that_missed_a_change_can_make_none(server):
    revision = server.upload("survey.csv", export("b"))["revision"]
    assert server.post(f"choices?revision={revision}", {"seed": "5"})["choices"]["seed"] == "5"
    assert "Another tab" in server.post(f"runs?revision={revision}")


def test_edits_outlast_a_corrected_file_until_they_are_undone(server):
    table = export("c")
    server.upload("survey.csv", table)
    server.post("columns", {"age": {"role": "covariate"}, "c1": {"label": "Mood"}})
    state = server.upload("corrected.csv", table.replace({"c1": {99: -9}}))
    assert [cells(state, "role")["age"], cells(state, "label")["c1"]] == ["covariate", "Mood"]
    assert cells(state, "missing_values")["c1"] == ["-9"]
    assert "were kept" in state["file"]["notes"][0]
    assert not any(cells(server.post("proposal"), "edited").values())


def test_a_saved_codebook_can_be_loaded(server):
    server.upload("survey.csv", export("d"))
    order = ["Leiden", "Gent, Oost", "Delft"]
    changes = {"site": {"role": "group", "levels": order}, "d1": {"label": "=1+1"}}
    edited = server.post("columns", changes)
    saved = server.request("GET", "codebook")[2]
    assert b",'=1+1," in saved
    server.post("proposal")
    state = server.post("codebook?name=book.csv", saved)
    for field in ("role", "type", "levels", "missing_values", "label", "bars"):
        assert cells(state, field) == cells(edited, field)
    assert state["choices"]["question"] == "groups"
    assert "needs a row of headings" in server.post("codebook?name=book.csv", b"a,b\n1,2\n")


def test_an_archive_offers_its_tables(server):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for stem in "ef":
            archive.writestr(f"{stem}.csv", export(stem).to_csv(index=False))
    file = server.upload("both.zip", content.getvalue())["file"]
    assert file["sheets"] == ["e.csv", "f.csv"]
    assert "“Sheet” set to “e.csv”" in file["problem"]
    assert "f1" in cells(server.post("reading", {"sheet": "f.csv"}), "role")


def test_every_refused_column_has_its_own_reason(server):
    constants = {f"same{j}": j for j in range(20)}
    server.upload("survey.csv", export("g").assign(**constants))
    server.post("columns", {name: {"role": "variable"} for name in constants})
    beside = dict(ended(server, server.post("runs"))["beside"])
    assert list(beside) == list(constants)
    assert all(text.startswith(f"Column {name!r}") for name, text in beside.items())
    state = server.post("columns", {"same0": {"role": "unused"}})
    assert list(dict(state["runs"][-1]["beside"])) == list(constants)[1:]


def test_each_codebook_that_is_run_has_a_name_of_its_own(server):
    server.upload("survey.csv", export("j").assign(same=1))
    names = []
    for label in ("Mood", "Sleep", "Mood"):
        server.post("columns", {"same": {"role": "variable", "label": label}})
        names.append(ended(server, server.post("runs"))["codebook"])
    assert names[0] == names[2] != names[1]


def test_a_refusal_of_a_role_goes_beside_the_column_that_has_it(server):
    server.upload("survey.csv", export("i"))
    server.post("columns", {"site": {"role": "cluster"}})
    ((name, reason),) = ended(server, server.post("runs"))["beside"]
    assert (name, reason[:40]) == ("site", "The role “Cluster” must give at least 10")


@pytest.mark.parametrize(
    ("choices", "refusal"),
    [
        ({"question": "groups"}, "Choose one column that holds the groups."),
        ({"question": "moderators"}, "Add one or more moderators."),
        ({"question": "time"}, "name its columns as in mood_w1 and mood_w2."),
        ({"iter": "many"}, "“Draws from each chain” must be a whole number."),
        ({"iter": "0"}, "“Draws from each chain” must"),
        ({"seed": ""}, "Give a “Seed”"),
        ({"evidence_threshold": "0.5"}, "“Bayes factor that counts as evidence” must"),
    ],
)
def test_choices_are_refused_in_the_words_of_the_page(server, choices, refusal):
    server.upload("survey.csv", export("h"))
    server.post("choices", {"question": "network", "iter": "", "seed": "1"} | choices)
    if not isinstance(answer := server.post("runs"), str):
        (answer,) = ended(server, answer)["problems"]
    assert refusal in answer


def test_options_are_spelled_as_controls_and_the_data_stay_as_they_are():
    assert set(words.ROLES) == set(ROLES)
    message = worded("{!r}: use {exclude}, {impute} or {as_ordinal_or_continuous}.", "columns=")
    assert words.spelled(message) == (
        "'columns=': use the role “Left out”, the setting “Keep the row, and impute” or the type "
        "“Ordinal” or “Continuous”."
    )


def test_a_histogram_counts_every_row_in_bins_of_one_width():
    numbers = np.random.default_rng(1).lognormal(size=500)
    drawn = bars(read_column("x", pd.Series([*numbers, np.nan, np.inf])), Entry())
    assert [count for _, count in drawn] == list(np.histogram(numbers, 20)[0])
    assert {
        count for _, count in bars(read_column("x", pd.Series(range(18, 81))), Entry())[:-1]
    } == {4}


def test_of_many_numbers_the_ends_can_be_marked_as_no_answer():
    listed = answers(
        read_column("x", pd.Series([*range(50), 999, 999])), Entry(missing_values=(999,))
    )
    assert [answer["text"] for answer in listed] == ["0", "1", "2", "3", "47", "48", "49", "999"]
    assert listed[-1] == {"text": "999", "count": 2, "codes": ["999"]}
