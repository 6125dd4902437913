"""What the job of a fit also delivers if the fit has moderators."""

from functools import partial

import pandas as pd

from bgms import _core
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names, write_tables
from bgms.moderators.along import VALUES, moderated_pairs, weights_along
from bgms.moderators.fit import Moderated
from bgms.moderators.overall import OverallModeration
from bgms.results import headings
from bgms.results.groups import Groups
from bgms.settings import Criteria

_POINTS = 5
_VALUES = dict(zip(VALUES, ("At", "And at"), strict=True))

OUTPUTS = file_names(
    ("moderation", "moderation_along", "moderation_overall"),
    (f"moderation_{k + 1}{end}" for k in range(_core.MAX_MODERATORS) for end in ("", "_along")),
)


def tables(fit: Moderated, criteria: Criteria) -> Tables:
    """The changes with every moderator, and the weights of the moderated pairs along theirs."""
    posterior, changes, along = fit.posterior, [], []
    for moderator in posterior.moderators:
        edges = fit.moderation(moderator.columns).edges(**vars(criteria))
        edges = headings.pairs(edges, posterior.networks[moderator.network], criteria)
        changes.append(_headed(edges, moderator=moderator.name, change=moderator.step))
        if pairs := moderated_pairs(posterior, moderator, criteria):
            weights = weights_along(posterior, moderator, pairs, _POINTS, "standardized")
            columns = " and ".join(map(str, weights.attrs["moderators"]))
            weights = _headed(weights, moderator=moderator.name, values_of=columns)
            leading = {"Moderator": weights["moderator"].tolist()}
            leading |= {_VALUES[x]: weights[x].tolist() for x in _VALUES if x in weights}
            ends = headings.ends(weights, posterior.networks[moderator.network])
            estimates = headings.estimates({"Standardised weight": weights})
            along.append(headings.led_by(leading | ends | estimates, weights))
    for name, parts in {"moderation": changes, "moderation_along": along}.items():
        if parts:
            yield name, _stacked(parts)


def figures(fit: Moderated, criteria: Criteria, groups: Groups | None) -> Figures:
    for moderator in fit.posterior.moderators:
        plot = fit.moderation(moderator.columns).plot
        if fit.posterior.selects:
            yield moderator.network, partial(plot, **vars(criteria), groups=groups)
        yield f"{moderator.network}_along", partial(plot.along, **vars(criteria))


def needing_rows(fit: Moderated) -> list[str]:
    is_tested = fit.posterior.selects and bool(fit.posterior.moderators)
    return ["the overall test of each moderator"] * is_tested


def overall_tests(
    fit: Moderated, criteria: Criteria, delivery: Delivery
) -> list[OverallModeration] | bool:
    """Deliver the overall test of each moderator, and return those that could be made.

    Without rows it returns True, so that the report is asked for them and says why it has none.
    """
    if fit.posterior.withheld is not None:
        return bool(fit.posterior.moderators)
    options, tests = {"iter": fit.posterior.asked["iter"], "display_progress": False}, []
    for moderator in fit.posterior.moderators:
        test = partial(fit.moderation(moderator.columns).overall, criteria.evidence_threshold)
        if found := delivery.attempt("the overall test", partial(test, **options)):
            tests.append(found)
    delivery.outcome.notes += map(str, tests)
    if tests:
        table = _stacked([_headed(test.to_table(), Moderator=test.moderator) for test in tests])
        table["moderator"] = table["Moderator"]
        save = partial(write_tables, [("moderation_overall", table)])
        delivery.attempt_writing("the overall test", save)
    return tests


def _headed(table: pd.DataFrame, **first: str) -> pd.DataFrame:
    return table.assign(**first)[[*first, *table.columns]]


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The columns have the order of the table that has most."""
    return pd.concat(parts, ignore_index=True)[list(max(parts, key=lambda part: part.shape[1]))]
