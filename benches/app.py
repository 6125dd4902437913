"""What the page of ``bgms app`` costs, in Chromium: until a codebook appears, and beside a job.

The argument ``codebooks`` or ``job`` runs only that part.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

import bgms

ROUNDS = 4
OFTEN = np.array(["never", "rarely", "sometimes", "often", "always"], dtype=object)
# Resolves once the server has answered, the condition holds, and the browser has painted.
PAINTED = """selector => new Promise(function check(done) {
    const isThere = document.body.ariaBusy === "false" && document.querySelector(selector);
    if (isThere) requestAnimationFrame(() => setTimeout(done));
    else setTimeout(check, 20, done);
})"""
LOADED = "() => document.readyState === 'complete' || new Promise(done => (onload = done))"


def answers(rows: int, items: int, rng: np.random.Generator) -> pd.DataFrame:
    """Questionnaires of five items from 1 to 5."""
    traits = np.repeat(rng.normal(size=(rows, items // 5)), 5, axis=1)
    codes = 1 + np.digitize(traits + rng.normal(size=traits.shape), [-1.5, -0.5, 0.5, 1.5])
    return pd.DataFrame(codes, columns=[f"Q{j // 5}_{j % 5}" for j in range(items)])


def tables(rng: np.random.Generator, rows: int = 20_000) -> dict[str, pd.DataFrame]:
    """Each has 200 columns."""
    items = answers(rows, 180, rng)
    times = pd.DataFrame(rng.lognormal(3, 1, (rows, 17)).round()).add_prefix("page")
    export = items.mask(rng.random(items.shape) < 0.001, -9).join(times)
    return {
        "A raw export": export.assign(
            case=range(rows),
            started=pd.date_range("2026", periods=rows, freq="min"),
            comment=[f"remark {k}" if k % 10 == 0 else "" for k in range(rows)],
        ),
        "Items": answers(rows, 200, rng).add_prefix("i"),
        "Items in words": answers(rows, 200, rng).apply(lambda codes: OFTEN[codes - 1]),
        "Measurements": pd.DataFrame(rng.normal(size=(rows, 200)).round(3)).add_prefix("v"),
    }


def upload(page: Page, file: Path) -> float:
    start = perf_counter()
    page.set_input_files("#file", file)
    page.evaluate(PAINTED, ".row")
    return perf_counter() - start


def time_codebooks(page: Page, folder: Path) -> None:
    files = {}
    for name, table in tables(np.random.default_rng(1)).items():
        files[name] = folder / f"{name}.csv"
        table.to_csv(files[name], index=False)
    # The files take turns, so that the page builds every table from nothing.
    rounds = [[upload(page, file) for file in files.values()] for _ in range(ROUNDS)]
    print("Columns | Median seconds until the codebook is painted | Most")
    for name, seconds in zip(files, zip(*rounds, strict=True), strict=True):
        print(f"{name} | {median(seconds):.1f} | {max(seconds):.1f}")


def time_job(page: Page, folder: Path) -> None:
    """The page and the bare job take turns. Their first round imports, and is not counted."""
    answers(2500, 25, np.random.default_rng(1)).to_csv(file := folder / "survey.csv", index=False)
    upload(page, file)
    options = {"codebook": bgms.codebook(bgms.read_table(file)), "seed": 1}
    page.get_by_text("More settings").click()
    page.get_by_label("Seed").fill("1")
    rounds = []
    for _ in range(1 + ROUNDS):
        start = perf_counter()
        page.click("#run")
        page.evaluate(PAINTED, "#run:not([hidden])")
        offered = perf_counter() - start
        page.frame_locator("iframe").locator("h1").evaluate(LOADED)
        shown = perf_counter() - start
        # The browser goes on to paint the report, which must not slow the bare job.
        page.wait_for_timeout(700)
        start = perf_counter()
        bgms.FitJob(file, folder / "results", options=options).run()
        rounds.append((perf_counter() - start, offered, shown))
    print("Until | Median seconds | Added | Each round")
    ends = ("The bare job ends", "The page offers the results", "The report is loaded")
    bare = median(seconds[0] for seconds in rounds[1:])
    for end, seconds in zip(ends, zip(*rounds[1:], strict=True), strict=True):
        each = " ".join(f"{value:.2f}" for value in seconds)
        print(f"{end} | {median(seconds):.2f} | {median(seconds) / bare - 1:.1%} | {each}")


def main() -> None:
    parts = {"codebooks": time_codebooks, "job": time_job}
    command = [sys.executable, "-m", "bgms", "app", "--no-browser"]
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().strip())
            page.evaluate(PAINTED, "#drop")
            for part in sys.argv[1:] or parts:
                parts[part](page, Path(folder))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
