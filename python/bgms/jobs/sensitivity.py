"""The check of the prior, which a job makes on request, since it takes several more fits."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from bgms.checks import Sensitivity
from bgms.jobs.delivery import Delivery, file_names, write_tables
from bgms.posterior import Posterior
from bgms.results import headings
from bgms.settings import Criteria

OUTPUTS = file_names(["sensitivity"], ["sensitivity"])
_WHAT = "the check of the prior"
_STATUSES = {
    "stable": "holds throughout",
    "within noise": "changes, perhaps by Monte Carlo error",
    "moved": "depends on the prior",
    "not certifiable": "fragile at the scale that was used",
}


def deliver(
    run: Callable[..., Sensitivity], posterior: Posterior, criteria: Criteria, delivery: Delivery
) -> Sensitivity | None:
    """`run` is the fit's `prior_sensitivity_check`."""
    check = partial(run, **vars(criteria), display_progress=False)
    if found := delivery.attempt(_WHAT, check):
        delivery.outcome.notes.append(found.methods())
        table = _table(found, posterior)
        delivery.attempt_writing(_WHAT, partial(write_tables, [("sensitivity", table)]))
    return found


def _table(check: Sensitivity, posterior: Posterior) -> pd.DataFrame:
    """A row for each verdict, with what it was in each refit."""
    table, wording = check.edges.reset_index(), posterior.network.wording
    unordered = (network for network in posterior.tested if not network.pairs.ordered)
    leading = headings.ends(table, next(unordered, posterior.network))
    if "network" in table:
        leading["Network"] = table["network"].tolist()
    leading["Verdict"] = list(map(wording.verdict, table["verdict"]))
    leading["Over the scales"] = [_STATUSES[status] for status in table["status"]]
    for scale, (_, verdicts) in zip(check.counts["scale"], check.verdicts.items(), strict=True):
        leading[f"Verdict at scale {scale:.3g}"] = list(map(wording.verdict, verdicts))
    return headings.led_by(leading, table)
