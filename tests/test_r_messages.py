"""How messages are spelled for R. The R package's own tests are in r/tests."""

import math

import pytest

from bgms.messages import Message, Option
from bgms.r.messages import in_r


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (Option("iter"), "iter"),
        (Option("levels", ...), "levels ="),
        (Option("cluster", False), "cluster = FALSE"),
        (Option("levels", [...], "if"), 'levels = list("if" = c(...))'),
        (
            Option("missing_values", [9, "n/a"], "a.b"),
            'missing_values = list(a.b = list(9, "n/a"))',
        ),
        (Option("missing_values", [math.inf], python="float"), "missing_values = c(Inf)"),
        (Option("weights", 'a"\\b\n'), r'weights = "a\"\\b\n"'),
        (Option("exclude", ["ip"], python="data.drop(columns=['ip'])"), "columns ="),
        (Option("covariates", ["day"], python="pd"), 'covariates = factor(data[["day"]])'),
    ],
)
def test_an_option_is_spelled_as_an_argument_of_r(option, expected):
    assert in_r(Message("Pass ", option, ".")) == f"Pass {expected}."


def test_members_take_a_dollar_and_names_keep_their_dots():
    text = "Column 'fit.score' and .id are in fit.nc; see .moderation(name).edges() or fit.people."
    expected = (
        "Column 'fit.score' and .id are in fit.nc; see $moderation(name)$edges() or fit$people."
    )
    assert in_r(text) == expected
