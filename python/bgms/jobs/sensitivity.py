"""The check of the prior, which a job makes on request, since it takes five more fits."""

from functools import partial

import pandas as pd

from bgms.checks import Sensitivity
from bgms.fits.shared import Results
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


def deliver(fit: Results, criteria: Criteria, delivery: Delivery) -> Sensitivity | None:
    check = partial(fit.prior_sensitivity_check, **vars(criteria), display_progress=False)
    if found := delivery.attempt(_WHAT, check):
        delivery.outcome.notes.append(found.methods())
        table = _table(found, fit.posterior)
        delivery.attempt_writing(_WHAT, partial(write_tables, [("sensitivity", table)]))
    return found


def _table(check: Sensitivity, posterior: Posterior) -> pd.DataFrame:
    """A row for each verdict, with what it was in each refit."""
    table, wording = check.edges.reset_index(), posterior.network.wording
    leading = headings.ends(table, posterior.network)
    if "network" in table:
        leading["Network"] = table["network"].tolist()
    leading["Verdict"] = list(map(wording.verdict, table["verdict"]))
    leading["Over the scales"] = [_STATUSES[status] for status in table["status"]]
    for scale, (_, verdicts) in zip(check.counts["scale"], check.verdicts.items(), strict=True):
        leading[f"Verdict at scale {scale:.3g}"] = list(map(wording.verdict, verdicts))
    return headings.led_by(leading, table)
