"""The check of the prior, which a job makes on request, since it takes five more fits."""

from functools import partial

from bgms.checks import Sensitivity
from bgms.fits.shared import Results
from bgms.jobs.delivery import Delivery, file_names, write_tables
from bgms.settings import Criteria

OUTPUTS = file_names(["sensitivity"], ["sensitivity"])
_WHAT = "the check of the prior"


def deliver(fit: Results, criteria: Criteria, delivery: Delivery) -> Sensitivity | None:
    check = partial(fit.prior_sensitivity_check, **vars(criteria), display_progress=False)
    if found := delivery.attempt(_WHAT, check):
        delivery.outcome.notes.append(found.methods())
        table = found.edges.reset_index()
        delivery.attempt_writing(_WHAT, partial(write_tables, [("sensitivity", table)]))
    return found
