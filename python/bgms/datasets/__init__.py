"""Example data."""

from importlib.resources import files

import pandas as pd

__all__ = ["anes96"]


def anes96(*, discrete: bool = False) -> pd.DataFrame:
    """944 respondents to the 1996 American National Election Study, with no missing values.

    The survey is by the American National Election Studies (https://electionstudies.org). This
    extract comes from statsmodels, which states that it is in the public domain.

    ======  ==============================================================================
    TVnews  Times a week that the respondent watches the news on television, 0 to 7
    selfLR  Own politics, from 1 (extremely liberal) to 7 (extremely conservative)
    ClinLR  Bill Clinton's politics as the respondent sees them, on the same scale
    DoleLR  Bob Dole's, likewise
    PID     Party, from 0 (strong Democrat) to 6 (strong Republican)
    educ    Education, from 1 (eight grades or fewer) to 7 (PhD)
    vote    Expected vote: 0 for Clinton, 1 for Dole
    age     Age in years
    income  Household income bracket, from 1 (under $3,000) to 24 ($105,000 and over)
    ======  ==============================================================================

    Income stays the survey's bracket number. The brackets widen as income grows, so the number is
    close to log income, and the open top bracket has no midpoint that would not be invented.

    Parameters
    ----------
    discrete
        Leave out age and income, the two continuous columns.
    """
    with (files(__name__) / "anes96.csv").open("rb") as file:
        table = pd.read_csv(file)
    return table.drop(columns=["age", "income"]) if discrete else table
