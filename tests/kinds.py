"""A small fit of each kind."""

import numpy as np

import bgms
from tests import studies

SURVEY = bgms.datasets.anes96().head(200)
HOLED = SURVEY.mask(np.random.default_rng(1).random(SURVEY.shape) < 0.05).assign(vote=SURVEY.vote)
RUN = {"warmup": 100, "chains": 2, "cores": 1, "seed": 1, "display_progress": False}
ITEMS, MIXED = ["selfLR", "PID", "educ"], ["age", "income", "ClinLR"]


def _of(function, table, columns, **fixed):
    return lambda **options: function(table, columns=columns, **RUN | fixed | options)


KINDS = {
    "ordinal": _of(bgms.bgm, SURVEY, ITEMS, edge_prior=bgms.sbm_prior()),
    "exact": _of(bgms.bgm, SURVEY, ITEMS, likelihood="exact"),
    "gaussian": _of(bgms.bgm, SURVEY, ["age", "income", "PID"], variable_type="continuous"),
    "imputed": _of(bgms.bgm, HOLED, MIXED, na_action="impute"),
    "designed": _of(bgms.bgm, SURVEY, ITEMS, covariates=["age"], weights=np.linspace(1, 2, 200)),
    "unordered": _of(bgms.bgm, SURVEY, ITEMS, variable_type={"educ": "unordered"}),
    "moderated": _of(bgms.bgm, SURVEY, ITEMS, moderators=["age"]),
    "comparison": _of(bgms.bgm_compare, SURVEY, MIXED, group="vote"),
    "temporal": lambda **options: studies.fit(
        "diary", studies.study("diary", gaps=True).round(3), **options
    ),
}
