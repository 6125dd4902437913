"""What the chains report of the Z-ratios of the hierarchical graph prior."""

import json

import pandas as pd

from bgms import _core


def counters(core: _core.Fit) -> pd.DataFrame | None:
    engine = core.plan().engine()
    if engine is None:
        return None
    table = pd.DataFrame({"method": json.loads(engine.method()), **_core.zratio_counters(core)})
    return table.rename_axis("chain")


def diagnostics(core: _core.Fit) -> pd.DataFrame | None:
    table, usage = pd.DataFrame(_core.zratio_gauges(core)), counters(core)
    if table.empty or usage is None:
        return None
    table["block_sizes"] = [tuple(sizes) for sizes in _core.zratio_block_sizes(core)]
    return table.rename_axis("chain").join(usage)
