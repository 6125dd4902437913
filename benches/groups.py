"""What a comparison of two random halves costs beside the pooled fit of the same table.

python benches/groups.py [ROWS,DISCRETE,CONTINUOUS ...]
"""

import sys
import time
from functools import partial

import numpy as np
from simulated import network_data

import bgms

CASES = ["1000,10,0", "1000,20,0", "5000,20,0", "1000,10,5", "1000,0,18"]
REPEATS = 2


def main() -> None:
    print("Case | Pooled, CPU seconds | Two groups | Ratio")
    for case in sys.argv[1:] or CASES:
        table = network_data(*map(int, case.split(",")))
        fits = [bgms.bgm, partial(bgms.bgm_compare, group=np.arange(len(table)) % 2)]
        seconds = np.empty((REPEATS, len(fits)))
        for repeat, place in np.ndindex(seconds.shape):
            start = time.process_time()
            fits[place](table, seed=1, display_progress=False).edges()
            seconds[repeat, place] = time.process_time() - start
        pooled, both = seconds.min(axis=0)
        print(f"{case} | {pooled:.1f} | {both:.1f} | {both / pooled:.1f}", flush=True)


if __name__ == "__main__":
    main()
