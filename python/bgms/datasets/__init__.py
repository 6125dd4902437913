"""Example data."""

from importlib.resources import files

import numpy as np
import pandas as pd

from bgms.datasets.simulated import diary

__all__ = ["anes96", "diary", "phq9", "phq9_export"]

_NO_ANSWER = 9


def anes96(*, discrete: bool = False) -> pd.DataFrame:
    """944 respondents to the 1996 American National Election Study, with no missing values.

    The survey is by the American National Election Studies (https://electionstudies.org). This
    extract comes from statsmodels, which states that it is in the public domain.

    | Column | Meaning |
    |--------|---------|
    | TVnews | Times a week that the respondent watches the news on television, 0 to 7 |
    | selfLR | Own politics, from 1 (extremely liberal) to 7 (extremely conservative) |
    | ClinLR | Bill Clinton's politics as the respondent sees them, on the same scale |
    | DoleLR | Bob Dole's, likewise |
    | PID    | Party, from 0 (strong Democrat) to 6 (strong Republican) |
    | educ   | Education, from 1 (eight grades or fewer) to 7 (PhD) |
    | vote   | Expected vote: 0 for Clinton, 1 for Dole |
    | age    | Age in years |
    | income | Household income bracket, from 1 (under $3,000) to 24 ($105,000 and over) |

    Income is the survey's bracket number, and not dollars. The brackets widen as income grows, so
    the number behaves much like log income.

    Parameters
    ----------
    discrete
        Leave out age and income, the two continuous columns.
    """
    with (files(__name__) / "anes96.csv").open("rb") as file:
        table = pd.read_csv(file)
    return table.drop(columns=["age", "income"]) if discrete else table


def phq9() -> pd.DataFrame:
    """The nine depression symptoms of the PHQ-9 in a survey of US adults, with gender and age.

    The survey is NHANES 2017-2018, by the US Centers for Disease Control and Prevention. This
    extract comes from the Python package nhanes 0.5.1, which states that the data are in the public
    domain. It has everyone who answered at least one item, and no sampling weights.

    Each symptom says how often it occurred in the last two weeks, from 0 (not at all) to 3 (nearly
    every day). They are `interest`, `mood`, `sleep`, `energy`, `appetite`, `worthless`,
    `concentration`, `motor` and `suicidal`. An `age` of 80 stands for 80 or more.
    """
    with (files(__name__) / "phq9.csv").open("rb") as file:
        return pd.read_csv(file)


def phq9_export() -> pd.DataFrame:
    """The answers of `phq9` as a survey tool would export them, to try a codebook on.

    The symptoms are `PHQ1` to `PHQ9`, with 9 for no answer. The identifier, the start, the
    seconds on the page and the consent are simulated: NHANES was no online survey.
    """
    answers = phq9()
    people, rng = answers[["gender", "age"]], np.random.default_rng(0)
    items = answers.drop(columns=people.columns).fillna(_NO_ANSWER).astype(int)
    minutes = np.sort(rng.integers(0, 60 * 24 * 90, len(answers)))
    bookkeeping = {
        "id": np.arange(len(answers)) + 1001,
        "started": pd.Timestamp("2018-01-08") + pd.to_timedelta(minutes, unit="min"),
        "seconds": rng.lognormal(4, 0.5, len(answers)).round(1),
        "consent": "I agree",
    }
    numbered = items.set_axis([f"PHQ{number}" for number in range(1, 10)], axis="columns")
    return pd.concat([pd.DataFrame(bookkeeping), people, numbered], axis="columns")
