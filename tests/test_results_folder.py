"""The command loses neither a file of the user's nor a finished run."""

import csv
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

import pandas as pd
import pytest
import xarray as xr

import bgms
from bgms.cli import main
from bgms.jobs.delivery import write_tables
from bgms.plots import Drawing
from tests.systems import held_open

FIT, COMPARE = "fit survey.csv", "compare survey.csv --group vote"
FAULTS = [OSError(28, "No space left on device"), ValueError("No figure"), KeyboardInterrupt()]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links or modes")


def files(folder):
    """Windows lets nobody read the lock while it is held, but an empty file needs no reading."""
    found = (path for path in Path(folder).iterdir() if path.is_file())
    return {path.name: path.read_bytes() if path.stat().st_size else b"" for path in found}


def raising(fault):
    def fail(*_, **__):
        raise type(fault)(*fault.args)

    return fail


def kept_fit(error):
    return bgms.load(re.search(r"is kept as (.*)\.\n", error)[1])


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Runs the command in a new folder, with figures that hold only their names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.write_text(path.name))
    bgms.datasets.anes96()[["selfLR", "PID", "educ", "vote"]][:200].to_csv(
        "survey.csv", index=False
    )

    def run(command=FIT, out="out", seed=1):
        flags = f"--out {out} --seed {seed} --iter 50 --warmup 150 --chains 2 --quiet --no-report"
        return main(shlex.split(f"{command} {flags}")), capsys.readouterr().err

    return run


@pytest.fixture
def refusal(run, monkeypatch):
    """The message of a command that must stop before it samples, and change no file."""

    def refusal(command=FIT, out="out"):
        before = files(out), sorted(Path(out).iterdir())
        with monkeypatch.context() as patch:
            for sampler in ("bgms.jobs.network.bgm", "bgms.compare.job.bgm_compare"):
                patch.setattr(sampler, raising(AssertionError("It sampled.")))
            status, error = run(command, out)
        assert status == 1
        assert (files(out), sorted(Path(out).iterdir())) == before
        return error

    return refusal


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (FIT, "variables.csv"),
        (FIT, "fit.nc"),
        (FIT, "network.pdf"),
        (FIT, ".bgms-checksums"),
        (COMPARE, "groups.csv"),
    ],
)
def test_a_file_in_the_way_is_refused(refusal, command, name):
    Path(name).write_text("name,question\n")
    assert re.search(f": {name}. Move, .* another --out", refusal(command, "."))


@pytest.mark.parametrize(
    "command",
    [
        f"{FIT} --edge-prior sbm",
        f"{COMPARE} --difference-prior sbm --main-difference-selection",
    ],
)
def test_every_result_is_checked_beforehand(run, refusal, command):
    assert run(command)[0] == 0
    Path("out/.bgms-checksums").unlink()
    assert f": {', '.join(sorted(files('out')))}. " in refusal(command)


def test_an_edited_result_is_refused_until_it_is_moved(run, refusal):
    run()
    with Path("out/methods.txt").open("a") as file:
        file.write("We also asked about income.")
    assert "changed since: methods.txt. " in refusal()
    Path("out/methods.txt").rename("out/draft.txt")
    assert run(seed=2)[0] == 0
    assert bgms.load("out/fit.nc").seed == 2
    assert Path("out/draft.txt").read_bytes().endswith(b"income.")


@pytest.mark.parametrize("command", [FIT, COMPARE])
def test_an_open_result_is_refused_until_it_is_closed(run, refusal, monkeypatch, command):
    monkeypatch.setattr("bgms.atomic._PAUSES", ())
    run()
    with held_open("out/variables.csv"):
        assert "variables.csv: It is open in another program" in refusal(command)
    assert run(command)[0] == 0


def test_a_result_that_is_opened_while_the_chains_run_costs_no_fit(run, monkeypatch):
    def open_and_sample(*arguments, **options):
        excel.enter_context(held_open("out/edges.csv"))
        return sample(*arguments, **options)

    run()
    before, sample = files("out"), bgms.bgm
    monkeypatch.setattr("bgms.atomic._PAUSES", ())
    monkeypatch.setattr("bgms.jobs.network.bgm", open_and_sample)
    with ExitStack() as excel:
        error = run(seed=2)[1]
    assert "edges.csv: It is open in another program" in error
    assert files("out") == before
    assert kept_fit(error).seed == 2


def test_a_read_only_result_is_replaced_like_any_other(run):
    run()
    Path("out/edges.csv").chmod(0o444)
    assert run(seed=2)[0] == 0
    assert all(path.is_file() for path in Path("out").iterdir())


@posix_only
def test_a_link_is_not_replaced(run, refusal):
    run()
    Path("out/edges.csv").rename("edges.csv")
    Path("out/edges.csv").symlink_to("../edges.csv")
    Path("out/clusters.png").symlink_to("nowhere")
    assert ": clusters.png, edges.csv. " in refusal()


def test_only_the_untouched_results_of_an_earlier_run_are_deleted(run):
    assert run(COMPARE, ".")[0] == 0
    theirs = {"groups.csv": b"edited", "main_effects.csv": b"never a result"}
    for name, content in theirs.items():
        Path(name).write_bytes(content)
    assert run(FIT, ".")[0] == 0
    assert theirs.items() <= files(".").items()
    assert not {"differences.csv", "groups.png"} & files(".").keys()
    assert all(path.is_file() for path in Path().iterdir())


def test_a_folder_of_results_can_be_moved_and_used_again(run):
    run()
    Path("out").rename("moved")
    assert run(out="moved", seed=2)[0] == 0
    assert bgms.load("moved/fit.nc").seed == 2


def test_an_edit_made_while_the_chains_run_is_kept_and_so_is_the_fit(run, monkeypatch):
    def edit_and_sample(*arguments, **options):
        Path("out/edges.csv").write_text("edited")
        return sample(*arguments, **options)

    run()
    before, sample = files("out"), bgms.bgm
    monkeypatch.setattr("bgms.jobs.network.bgm", edit_and_sample)
    status, error = run(seed=2)
    assert status == 1
    assert files("out") == before | {"edges.csv": b"edited"}
    assert kept_fit(error).seed == 2


@pytest.mark.parametrize("command", [FIT, COMPARE])
def test_a_failed_figure_costs_no_other_result(run, monkeypatch, command):
    def save(_, path):
        if path.name == "matrix.pdf":
            raise ZeroDivisionError("no room")
        path.touch()

    run(command)
    complete = files("out").keys()
    monkeypatch.setattr(Drawing, "save", save)
    status, error = run(command, seed=2)
    assert status == 1
    assert "Could not make the figure matrix: no room." in error
    assert complete - files("out").keys() == {"matrix.png", "matrix.pdf"}


def test_a_figure_that_cannot_be_drawn_costs_no_later_one(run, monkeypatch):
    monkeypatch.setattr("bgms.plots.Plots.network", raising(ValueError("No layout")))
    assert "Could not make the figure network: No layout." in run()[1]
    assert {"matrix.png", "evidence.pdf"} <= files("out").keys()


def test_a_failed_overall_test_costs_no_other_result(run, monkeypatch):
    monkeypatch.setattr(bgms.Comparison, "overall", raising(MemoryError()))
    status, error = run(COMPARE)
    assert status == 1
    assert "Could not make the overall test: MemoryError." in error
    assert {"fit.nc", "edges.csv", "groups.png"} <= files("out").keys()


def test_power_leaves_no_figure_of_an_earlier_table(run, monkeypatch):
    power = shlex.split("power out/fit.nc --out out --replicates 2 --iter 100 --seed 1 --rows")
    run()
    assert main([*power, "40"]) == 0
    monkeypatch.setattr("bgms.jobs.power.plot_power", raising(ValueError("No figure")))
    assert main([*power, "60"]) == 1
    assert list(pd.read_csv("out/power.csv")["rows"]) == [60]
    assert [name for name in files("out") if name.startswith("power")] == ["power.csv"]


HOLDER = """
import pathlib, sys
from bgms.jobs.lock import locked
with locked(pathlib.Path("out")):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_folder_in_use_is_refused_until_its_command_is_killed(run, refusal, capsys):
    run()
    with subprocess.Popen([sys.executable, "-c", HOLDER], stdin=PIPE, stdout=PIPE) as holder:
        assert holder.stdout.readline()
        for command in FIT, COMPARE:
            assert "Another bgms command is using out" in refusal(command)
        assert main(shlex.split("power out/fit.nc --rows 40 --out out")) == 1
        assert "Another bgms command is using out" in capsys.readouterr().err
        holder.kill()
        # On Windows, a virtual environment's Python is a launcher, whose child ends a moment later.
        holder.stdout.read()
    assert run(seed=2)[0] == 0
    assert bgms.load("out/fit.nc").seed == 2


def has_rows(path):
    return bool({"row", "given_row"} & set(xr.load_dataset(path, engine="h5netcdf").dims))


@pytest.mark.parametrize("command", [FIT, COMPARE])
def test_no_file_holds_rows_at_any_time_unless_they_are_asked_for(run, monkeypatch, command):
    def inspect_and_replace(source, target):
        if source.read_bytes().startswith(b"\x89HDF"):
            found.add(has_rows(source))
        return replace(source, target)

    found, replace, command = set(), Path.replace, f"{command} --checkpoint out/run.nc"
    monkeypatch.setattr(Path, "replace", inspect_and_replace)
    assert run(f"{command} --keep-rows")[0] == 0
    assert found == {True}
    Path("out/fit.nc").unlink()
    found.clear()
    assert run(command)[0] == 0
    assert found == {False}
    assert not has_rows("out/run.nc")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_figure_leaves_the_fit_and_the_tables(run, monkeypatch, fault):
    run()
    with monkeypatch.context() as patch:
        patch.setattr(Drawing, "save", raising(fault))
        status, error = run(seed=2)
    assert status != 0
    assert "The fit and the tables are in out" in error
    assert bgms.load("out/fit.nc").seed == 2
    left = {path.name for path in Path("out").iterdir()}
    assert {"fit.nc", "edges.csv", "variables.csv", "methods.txt", ".bgms-checksums"} <= left
    assert not [name for name in left if name.endswith((".png", ".pdf"))]
    assert run()[0] == 0


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_a_failed_table_leaves_the_earlier_results_and_the_fit(run, monkeypatch, fault, moment):
    def fail_once_midway(source, target):
        if target == Path("out/edges.csv"):
            monkeypatch.setattr(Path, "replace", replace)
            raising(fault)()
        return replace(source, target)

    run()
    before, replace = files("out"), Path.replace
    if moment == "writing":
        monkeypatch.setattr(pd.DataFrame, "to_csv", raising(fault))
    else:
        monkeypatch.setattr(Path, "replace", fail_once_midway)
    status, error = run(seed=2)
    assert status != 0
    assert files("out") == before
    assert kept_fit(error).seed == 2


@posix_only
def test_results_are_never_written_in_a_private_folder(run, monkeypatch):
    def save(_, path):
        modes = [path.parents[level].stat().st_mode & 0o777 for level in (0, 1)]
        found.add((path.parents[1], *modes))

    found, previous = set(), os.umask(0o022)
    monkeypatch.setattr(Drawing, "save", save)
    try:
        assert run()[0] == 0
    finally:
        os.umask(previous)
    assert found == {(Path("out"), 0o755, 0o755)}


def test_no_cell_of_a_table_is_a_formula(tmp_path):
    formulas, others = ["=1", "+a", "-a", "@a", " =1", "\t=1", "\n=1", "＝1"], ["a\r=1", "a=1"]
    table = pd.DataFrame({"=name": pd.Categorical(formulas + others), "mean": -1.5})
    write_tables([("table", table)], tmp_path)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "mean"]
    assert rows == [[text, "-1.5"] for text in [f"'{text}" for text in formulas] + others]


def test_a_checkpoint_may_lie_beside_the_results_but_not_be_one(run, refusal):
    assert run(f"{FIT} --checkpoint out/run.nc")[0] == 0
    assert {"run.nc", "fit.nc"} <= set(files("out"))
    assert "cannot be fit.nc" in refusal(f"{FIT} --checkpoint out/fit.nc")
