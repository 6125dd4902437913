"""The time and peak memory of whole default fits, each in a separate process.

    python benches/scale.py [CASE ...] [--cores N] [--options JSON]

A case is ROWS,DISCRETE,CONTINUOUS for simulated data, or a data file. The options go to `bgm`,
such as '{"na_action": "impute"}' or '{"until_settled": true}'.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

GROWTH = [
    *("1000,20,0", "10000,20,0", "100000,20,0", "1000,40,0"),
    *("1000,0,50", "10000,0,50", "1000,0,100"),
    *("1000,10,5", "10000,10,5", "1000,20,10"),
]
LARGE = ["1000,0,200", "5000,100,0", "1000,0,500"]


def measure(case: str, options: dict[str, Any]) -> str:
    start = time.perf_counter()
    import bgms

    imported = time.perf_counter() - start
    from simulated import network_data

    table = (
        bgms.read_table(case) if Path(case).is_file() else network_data(*map(int, case.split(",")))
    )
    warnings.simplefilter("ignore", bgms.SamplerWarning)
    start, cpu_start = time.perf_counter(), time.process_time()
    fit = bgms.bgm(table, seed=1, display_progress=False, **options)
    fit.edges()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    draws, healthy = fit.settings["iter"], "; ".join(fit.warnings) or "converged"

    # One more draw repeats every summary and diagnostic, so its cost bounds theirs.
    cpu_start = time.process_time()
    fit.extend(1, cores=options["cores"], display_progress=False).edges()
    summaries = (time.process_time() - cpu_start) / cpu
    return (
        f"{case}: {seconds:.1f} s, {cpu:.1f} CPU s (summaries at most {summaries:.0%}), "
        f"{peak:.0f} MB, import {imported:.2f} s, {draws} draws, {healthy}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--options", type=json.loads, default={})
    arguments = parser.parse_args()
    options = {"cores": arguments.cores, **arguments.options}
    for case in arguments.cases or GROWTH + LARGE:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(process.submit(measure, case, options).result(), flush=True)


if __name__ == "__main__":
    main()
