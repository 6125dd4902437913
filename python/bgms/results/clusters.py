"""How the variables fall into blocks."""

import math

import pandas as pd

from bgms import _core
from bgms.arguments import whole
from bgms.posterior import Posterior
from bgms.results.tables import format_lines

_COUNTS_SHOWN = 5


class Clusters:
    """How the variables fall into blocks under `bgms.sbm_prior`.

    Partitions number their blocks from 0, in order of first appearance.

    Attributes
    ----------
    co_clustering
        The posterior probability that two variables are in one block.
    mean_partition
        The sampled partition that is nearest to `co_clustering`: the one to report.
    modal_partition, modal_probability
        The partition that was drawn most often, and its share of the draws.
    block_count
        The posterior probability of each number of blocks. The model counts blocks that happen to
        hold no variable, so this number can exceed that of a partition.
    log_bf_clustering
        The natural log of the Bayes factor of several blocks against one. It is infinite if no
        draw had a single block: the evidence is then stronger than the run can measure.
    """

    def __init__(self, posterior: Posterior) -> None:
        names, core = posterior.pairs.names, _core.Clusters(posterior.core, posterior.watcher())
        self._core = core
        self.co_clustering = pd.DataFrame(core.co_clustering(), index=names, columns=names)
        self.mean_partition = pd.Series(core.mean_partition(), index=names, name="block")
        self.modal_partition = pd.Series(core.modal_partition(), index=names, name="block")
        self.modal_probability = core.modal_probability()
        probabilities = core.block_count()
        counts = pd.RangeIndex(1, len(probabilities) + 1, name="blocks")
        self.block_count = pd.Series(probabilities, index=counts, name="probability")
        self.log_bf_clustering = core.log_bf_clustering()

    def log_bf(self, k: int, l: int) -> float:  # noqa: E741
        """The natural log of the Bayes factor of `k` blocks against `l` blocks.

        It is infinite if every draw had more blocks than one of the two, and NaN if than both.
        """
        return self._core.log_bf(whole("k", k, 1), whole("l", l, 1))

    def __repr__(self) -> str:
        likeliest = self.block_count.nlargest(_COUNTS_SHOWN).sort_index()
        counts = ", ".join(f"{k}: {share:.3f}" for k, share in likeliest.items() if share >= 5e-4)
        evidence = (
            f"{self.log_bf_clustering:.2f}"
            if math.isfinite(self.log_bf_clustering)
            else "too large to measure (no draw had a single block)"
        )
        lines = [
            f"Clusters of {len(self.mean_partition)} variables",
            f"Log Bayes factor of several blocks against one: {evidence}",
            f"Probability of each number of blocks: {counts}",
            "Mean partition:",
            *(
                f"  block {block}: {', '.join(map(str, members.index))}"
                for block, members in self.mean_partition.groupby(self.mean_partition)
            ),
        ]
        return format_lines(lines)
