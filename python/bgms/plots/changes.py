"""The plots of a network whose weights are changes to those of another."""

import numpy as np
import pandas as pd

from bgms.plots.accessor import EdgePlots
from bgms.plots.graph import Panel
from bgms.results.graphs import Graph, in_graph


class ChangePlots(EdgePlots):
    """A pair that has several changes under one indicator is drawn without a size or a sign."""

    def _panel(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> Panel:
        shown, noun = edges[in_graph(edges, graph)], self._network.wording.weight
        limit = {"present": f"BF ≥ {threshold:g}", "median": "probability > ½"}.get(graph)
        count = f"{len(shown)} {noun}{'s' * (len(shown) != 1)}"
        title = f"{count} with {limit}" if limit and self._selection else f"All {noun}s"
        if "mean" in edges:
            return Panel(title, shown)
        return Panel(title, shown.assign(mean=np.nan), "solid")
