"""Jobs, as a program runs them: in threads, with progress, and cancelled."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import bgms
from bgms import global_state
from bgms.cli import main
from bgms.errors import recording, warn
from bgms.jobs.background import in_background
from bgms.plots import Drawing, canvas
from bgms.progress import Progress, Watcher

SHORT = {"iter": 50, "warmup": 150, "chains": 2, "seed": 1}
SURVEY = bgms.datasets.anes96()[["selfLR", "PID", "educ", "vote"]][:200]


@pytest.fixture(autouse=True)
def _survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SURVEY.to_csv("survey.csv", index=False)


@pytest.fixture
def _empty_figures(monkeypatch):
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())


def ignore(_):
    pass


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def fit_job(**options):
    return bgms.FitJob("survey.csv", "out", options=SHORT | options)


def comparison_job():
    return bgms.ComparisonJob("survey.csv", "out", group="vote", options=SHORT)


def power_job():
    pd.DataFrame([[1, 0.3], [0.3, 1]], columns=["a", "b"]).to_csv("network.csv", index=False)
    return bgms.PowerJob("network.csv", "out", rows=[40], options={"replicates": 2, "iter": 100})


def run_until(job, task, then=ignore):
    """Another thread cancels the job once it has begun `task`. Returns the tasks begun later."""
    cancel, later = threading.Event(), []

    def hear(progress):
        if cancel.is_set():
            later.append(progress.task)
        elif then(progress) or progress.task == task:
            with ThreadPoolExecutor(1) as other:
                other.submit(cancel.set)

    with ThreadPoolExecutor(1) as thread, pytest.raises(bgms.Cancelled):
        thread.submit(job.run, on_progress=hear, on_warning=ignore, cancel=cancel).result()
    return later


@pytest.mark.usefixtures("_empty_figures")
@pytest.mark.parametrize("cancel", [None, threading.Event()])
def test_a_job_gives_what_the_command_does_and_prints_nothing(capsys, cancel):
    heard = []
    job = bgms.FitJob("survey.csv", "job", options=SHORT, report=False, evidence_threshold=30)
    outcome = job.run(on_warning=heard.append, cancel=cancel)
    assert capsys.readouterr() == ("", "")
    flags = [f"--{name}={value}" for name, value in SHORT.items()] + ["--evidence-threshold=30"]
    assert main(["fit", "survey.csv", "--out", "command", "--no-report", *flags]) == 0
    printed = capsys.readouterr()
    assert contents("job") == contents("command")
    assert outcome.files == sorted(Path("job").glob("[!.]*"))
    assert printed.out.startswith("\n\n".join(outcome.notes))
    assert len(outcome.warnings) == printed.err.count("Warning: ") > 0
    assert (outcome.warnings, outcome.failures) == (heard, [])
    assert outcome.result.edges().equals(bgms.load("job/fit.nc").edges())


@pytest.mark.parametrize("cancel", [None, threading.Event()])
def test_a_listener_that_fails_after_the_run_does_not_cost_the_fit(cancel):
    def hear(progress):
        if progress.task == "saving the fit":
            raise ConnectionError

    with pytest.raises(ConnectionError) as failure:
        fit_job().run(on_progress=hear, on_warning=ignore, cancel=cancel)
    [kept] = Path("out").rglob("fit.nc")
    assert str(kept) in failure.value.__notes__[0]
    assert len(bgms.load(kept).edges()) == 6


def test_warnings_are_given_as_usual_unless_they_are_taken():
    with pytest.warns(bgms.SamplerWarning) as given:
        outcome = bgms.FitJob("survey.csv", options=SHORT).run()
    assert given[-1].message is outcome.warnings[-1]
    assert given[-1].filename == __file__
    assert (outcome.files, list(contents("."))) == ([], ["survey.csv"])


@pytest.mark.parametrize(
    ("job", "task"),
    [
        *((fit_job, task) for task in ("reading", "coding", "planning", "sampling")),
        *((fit_job, task) for task in ("saving the fit", "making the tables")),
        *((fit_job, task) for task in ("finding communities", "making the figure matrix")),
        *((fit_job, task) for task in ("making the report", "calibrating", "simulating")),
        (comparison_job, "making the overall test"),
        (comparison_job, "making the figure evidence"),
        (power_job, "fitting simulated studies"),
        (power_job, "making the figure power"),
    ],
)
@pytest.mark.usefixtures("_empty_figures")
def test_a_job_that_is_cancelled_leaves_the_earlier_results(job, task):
    bgms.FitJob("survey.csv", "out", options=SHORT | {"seed": 2}, report=False).run(
        on_warning=ignore
    )
    before = contents("out")
    assert run_until(job(), task) == []
    assert contents("out") == before


@pytest.mark.parametrize(
    "within",
    [
        "bgms.data.screening.prepare",
        "bgms.storage.format_3._text",
        "bgms.report.svg.inline",
    ],
)
@pytest.mark.usefixtures("_empty_figures")
def test_a_job_is_cancelled_within_a_step_and_leaves_no_new_folder(monkeypatch, within):
    def cancel_and_go_on(*arguments, **options):
        cancel.set()
        return original(*arguments, **options)

    module, name = within.rsplit(".", 1)
    original, cancel = getattr(__import__(module, fromlist=[name]), name), threading.Event()
    monkeypatch.setattr(within, cancel_and_go_on)
    heard = []
    with pytest.raises(bgms.Cancelled):
        fit_job().run(
            on_progress=lambda _: heard.append(cancel.is_set()), on_warning=ignore, cancel=cancel
        )
    assert not any(heard)
    assert list(contents(".")) == ["survey.csv"]


@pytest.mark.usefixtures("_empty_figures")
def test_a_cancelled_job_leaves_its_checkpoint_without_rows():
    job = bgms.FitJob("survey.csv", "out", options=SHORT | {"checkpoint": "out/run.nc"})
    run_until(job, "making the figure network")
    assert list(contents("out")) == ["run.nc"]
    with pytest.raises(bgms.NoRowsError):
        bgms.load("out/run.nc").data  # noqa: B018


def test_a_job_that_waits_for_its_turn_is_cancelled():
    cancel, reading = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as thread, global_state.exclusive():
        running = thread.submit(fit_job().run, on_progress=lambda _: reading.set(), cancel=cancel)
        reading.wait()
        cancel.set()
        assert isinstance(running.exception(60), bgms.Cancelled)


def test_two_jobs_at_once_give_what_each_gives_alone():
    def run(name, folder, in_step=None):
        def hear(progress):
            # Both then draw and write their reports at the same time.
            if in_step and progress.task in ("making the figure network", "making the report"):
                in_step.wait(120)

        job = bgms.FitJob(f"{name}.csv", folder, options=SHORT | {"iter": len(name) * 10}, cores=1)
        outcome = job.run(on_progress=hear, on_warning=ignore)
        # A PDF file holds the time, and the list of checksums changes with it.
        files = {file.name: file.read_bytes() for file in outcome.files if file.suffix != ".pdf"}
        return files, list(map(str, outcome.warnings)), outcome.failures

    SURVEY[["PID", "educ", "vote"]].rename(columns={"educ": "学歴"}).to_csv(
        "kanji.csv", index=False
    )
    names, barrier = ["survey", "kanji"], threading.Barrier(2)
    # The report sets its figures in the default style, and the others keep the user's.
    with matplotlib.rc_context({"axes.facecolor": "yellow", "font.family": "serif"}):
        alone = [run(name, f"{name}-alone") for name in names]
        state = dict(matplotlib.rcParams)
        with ThreadPoolExecutor(2) as threads:
            together = list(threads.map(lambda name: run(name, name, barrier), names))
        assert together == alone
        assert dict(matplotlib.rcParams) == state
    lacks_glyphs = [any("lacks some characters" in text for text in told) for _, told, _ in alone]
    assert lacks_glyphs == [False, True]


def test_a_second_job_on_a_folder_is_refused():
    def start_another(progress):
        with ThreadPoolExecutor(1) as thread:
            refusals.append(thread.submit(fit_job().run).exception())

    refusals = []
    run_until(fit_job(), "reading", then=start_another)
    assert re.search("is using out.* another folder", str(*refusals))


@pytest.mark.usefixtures("_empty_figures")
@pytest.mark.parametrize("job", [fit_job, comparison_job, power_job])
def test_every_step_of_a_job_keeps_to_its_cores(job, threads):
    outcome = replace(job(), cores=1).run(on_warning=ignore)
    assert (set(threads), outcome.failures) == ({1}, [])


def captioned_pictures(path):
    """The words in each figure of a report, and its caption."""
    figures = BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser").select("figure")
    return [figure.get_text(" ", strip=True) for figure in figures]


@pytest.mark.parametrize("job", [fit_job, comparison_job])
@pytest.mark.usefixtures("_empty_figures")
def test_a_report_that_takes_over_drawings_is_that_of_the_fit(job, monkeypatch):
    made, finalised = [], canvas.finalised
    monkeypatch.setattr(canvas, "finalised", lambda *x: made.append(x[0].caption) or finalised(*x))
    outcome = replace(job(), overall=False).run(on_warning=ignore)
    captions = list(filter(None, made))
    assert len(set(captions)) == len(captions) > 5
    extra = {"overall": False} if job is comparison_job else {}
    alone = outcome.result.report("alone.html", display_progress=False, **extra)
    assert captioned_pictures("out/report.html") == captioned_pictures(alone)


def test_work_in_the_background_is_heard_in_the_thread_that_awaits_it():
    def work():
        Watcher().announce("working")
        warn("Mind this.", bgms.DataWarning)
        raise ValueError(Watcher().cores)

    heard = []

    def hear(news):
        heard.append((type(news), threading.current_thread()))

    with (
        Watcher(listener=hear),
        recording(hear),
        in_background(work, 3) as wait,
        pytest.raises(ValueError, match="3"),
    ):
        wait()
    assert heard == [(kind, threading.current_thread()) for kind in (Progress, bgms.DataWarning)]


def test_work_in_the_background_ends_with_its_block():
    def work():
        while True:
            Watcher().check()

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt), in_background(work, 1):
        raise KeyboardInterrupt
    assert threading.active_count() == before


def test_a_job_never_loads_pyplot():
    code = (
        f"import bgms, sys; outcome = bgms.FitJob('survey.csv', 'out', options={SHORT}).run(); "
        "assert not outcome.failures and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_criteria_of_a_job_are_those_on_which_it_settles(monkeypatch):
    def refuse(_, **options):
        raise ValueError(options["until_settled"])

    monkeypatch.setattr("bgms.jobs.network.bgm", refuse)
    with pytest.raises(ValueError, match=r"time_limit=5, evidence_threshold=30"):
        replace(fit_job(until_settled=bgms.Settling(time_limit=5)), evidence_threshold=30).run()


@pytest.mark.usefixtures("_empty_figures")
def test_the_remedy_for_a_fit_without_rows_works(capsys):
    fit = "fit survey.csv --out out --covariates educ --iter 50 --seed 1 --no-report --quiet"
    power = "power out/fit.nc --rows 100 --replicates 2 --iter 100 --quiet"
    assert [main(fit.split()), main(power.split())] == [0, 1]
    assert "fit again with --keep-rows" in capsys.readouterr().err
    assert [main([*fit.split(), "--keep-rows"]), main(power.split())] == [0, 0]
