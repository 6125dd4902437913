"""Every feature on a small and a large real table, through each interface.

    python benches/features.py SURVEY DIARY [python|crate|command|page ...]

SURVEY has the columns age and sex, and items whose names start with q_. DIARY has person, day and
beep, and then its items. Python and the crate compute a result and no more. The command and the
page go on to write all tables, figures and reports. A dash stands for a feature that is no step of
its own there.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.request import Request, urlopen

import pandas as pd

import bgms

BGMS = [sys.executable, "-m", "bgms"]
BESIDE = ["age", "sex", "weight"]
KEYS = {"person": "person", "day": "day", "time": "beep"}
RUN: dict[str, Any] = {"seed": 1, "display_progress": False}
USUAL_CHOICES = {"seed": "1", "question": "network", "prior_sensitivity": False}
# The rows and the items of the survey, and the people and the items of the diary.
SIZES = {"small": (400, 10, 15, 4), "large": (4000, 25, 113, 8)}
Times = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Job:
    """A feature as the `words` of a command, and as the `roles` and `choices` of the page."""

    words: str
    roles: dict[str, str] | None = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)
    file: str = "survey.csv"


JOBS = {
    "fit": Job("fit --exclude age,sex,weight"),
    "covariates": Job(
        "fit --exclude weight --covariates age,sex", {"age": "covariate", "sex": "covariate"}
    ),
    "weights": Job("fit --exclude age,sex --weights weight", {"weight": "weight"}),
    "overall": Job(
        "compare --exclude age,weight --group sex", {"sex": "group"}, {"question": "groups"}
    ),
    "sensitivity": Job(
        "fit --exclude age,sex,weight --prior-sensitivity", choices={"prior_sensitivity": True}
    ),
    "exact": Job("fit --exclude age,sex,weight --likelihood exact", roles=None),
    "moderated": Job(
        "fit --exclude sex,weight --moderators age",
        {"age": "moderator"},
        {"question": "moderators"},
    ),
    "temporal": Job(
        "temporal --person person --day day --time beep",
        {name: role for role, name in KEYS.items()},
        {"question": "time"},
        "diary.csv",
    ),
}


def write_tables(survey: pd.DataFrame, diary: pd.DataFrame, size: str, folder: Path) -> None:
    rows, items, people, moods = SIZES[size]
    survey = survey[["age", "sex", *survey.filter(like="q_").columns[:items]]].dropna()
    survey = survey.sample(min(rows, len(survey)), random_state=0)
    # These weights give each sex the same share of the young and of the old.
    cells = survey.groupby(["sex", survey["age"] > 30])["age"].transform("size")
    survey.insert(2, "weight", len(survey) / 4 / cells)
    survey.to_csv(folder / "survey.csv", index=False)
    diary = diary.assign(person=pd.factorize(diary["person"])[0])
    diary[diary["person"] < people].iloc[:, : 3 + moods].to_csv(folder / "diary.csv", index=False)


def seconds(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def through_python(folder: Path) -> Times:
    """As in a job, `overall` and `sensitivity` include the fit that they start from."""
    survey, diary = (pd.read_csv(folder / name) for name in ("survey.csv", "diary.csv"))

    def fitted(function: Callable[..., Any] = bgms.bgm, **options: Any) -> Any:
        return function(survey, columns=list(survey.columns.drop(BESIDE)), **RUN, **options)

    fit = fitted()
    calls: dict[str, Callable[[], object]] = {
        "fit": fitted,
        "covariates": lambda: fitted(covariates=["age", "sex"]),
        "weights": lambda: fitted(weights="weight"),
        "overall": lambda: fitted(bgms.bgm_compare, group="sex").overall(display_progress=False),
        "sensitivity": lambda: fitted().prior_sensitivity_check(display_progress=False),
        "exact": lambda: fitted(likelihood="exact"),
        "moderated": lambda: (
            fitted(moderators=["age"]).moderation("age").overall(display_progress=False)
        ),
        "temporal": lambda: bgms.bgm_temporal(diary, **KEYS, **RUN),
        "stability": fit.stability,
        "codebook": lambda: bgms.codebook(bgms.read_table(folder / "survey.csv")),
        "save": lambda: fit.save(folder / "fit.nc"),
        "load": lambda: bgms.load(folder / "fit.nc"),
    }
    for name, call in calls.items():
        yield name, seconds(call)


def through_command(folder: Path) -> Times:
    def run(*words: str) -> float:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return seconds(lambda: subprocess.run([*BGMS, *words], cwd=folder, check=True, **quiet))

    for name, job in JOBS.items():
        command, *flags = job.words.split()
        yield name, run(command, job.file, *flags, "--seed", "1", "--out", name)
    yield "codebook", run("codebook", "survey.csv", "--out", "book.csv")
    yield "load", run("report", "fit/fit.nc", "--out", "again")


@contextmanager
def page() -> Iterator[Callable[..., Any]]:
    """A server of the page, as the function that sends it a request."""

    def request(path: str, body: object = None) -> Any:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with urlopen(
            Request(address + path, content, {"Content-Type": "application/json"})
        ) as file:
            return json.load(file)

    with subprocess.Popen([*BGMS, "app", "--no-browser"], stdout=subprocess.PIPE) as server:
        try:
            address = next(iter(server.stdout or [])).decode().strip()
            yield request
        finally:
            server.terminate()


def through_page(folder: Path) -> Times:
    """From "Run" until the results are offered. benches/app.py has what a browser adds."""

    def run() -> None:
        progress = f"runs/{request('runs', {})['runs'][-1]['number']}/progress"
        while (state := request(progress))["status"] == "running":
            pass
        if state["status"] != "done":
            raise RuntimeError(state)

    with page() as request:
        survey = (folder / "survey.csv").read_bytes()
        yield "codebook", seconds(lambda: request("file?name=survey.csv", survey))
        for name, job in JOBS.items():
            if job.roles is not None:
                state = request(f"file?name={job.file}", (folder / job.file).read_bytes())
                usual = {
                    x["name"]: "unused" if x["name"] in BESIDE else "variable"
                    for x in state["columns"]
                }
                request("columns", {x: {"role": role} for x, role in (usual | job.roles).items()})
                request("choices", USUAL_CHOICES | job.choices)
                yield name, seconds(run)


def through_crate(folder: Path) -> Times:
    command = ["cargo", "bench", "--quiet", "--bench", "features", "--", str(folder)]
    for line in subprocess.check_output(command, text=True).splitlines():
        name, found = line.split()
        yield name, float(found)


INTERFACES = {
    "python": through_python,
    "crate": through_crate,
    "command": through_command,
    "page": through_page,
}


def main(survey_file: str, diary_file: str, *wanted: str) -> None:
    warnings.simplefilter("ignore", bgms.BgmsWarning)
    survey, diary, found = pd.read_csv(survey_file), pd.read_csv(diary_file), {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_tables(survey, diary, size, Path(folder))
            for interface in wanted or INTERFACES:
                found[size, interface] = dict(INTERFACES[interface](Path(folder)))
                print(size, interface, found[size, interface], file=sys.stderr, flush=True)
    print(pd.DataFrame(found).to_string(na_rep="-", float_format="{:.2f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
