"""What a report costs beside the default fit of the same table.

python benches/report.py [FILE [COLUMN ...]]

Without a file, the table is 25 simulated six-point items of 2436 rows.
"""

import sys
import tempfile
import time
from pathlib import Path

from simulated import network_data

import bgms


def main() -> None:
    if len(sys.argv) > 1:
        table, columns = bgms.read_table(sys.argv[1]), sys.argv[2:] or None
    else:
        table, columns = network_data(2436, 25, 0, categories=6), None
    marks = [(time.perf_counter(), time.process_time())]
    fit = bgms.bgm(table, columns=columns, seed=1, display_progress=False)
    marks.append((time.perf_counter(), time.process_time()))
    with tempfile.TemporaryDirectory() as folder:
        fit.report(Path(folder) / "report.html", display_progress=False)
    marks.append((time.perf_counter(), time.process_time()))
    print("Clock | Fit, seconds | Report, seconds | Ratio")
    for clock, (start, fitted, done) in zip(["wall", "CPU"], zip(*marks, strict=True), strict=True):
        fitting, reporting = fitted - start, done - fitted
        print(clock, f"{fitting:.1f}", f"{reporting:.1f}", f"{reporting / fitting:.2f}", sep=" | ")


if __name__ == "__main__":
    main()
