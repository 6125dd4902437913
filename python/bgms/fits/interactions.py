"""The method that reads an edge level by level."""

import pandas as pd

from bgms.data import Name
from bgms.fits.weights import Weights
from bgms.results import interactions


class Interactions(Weights):
    """The tables of the edges of a network that can have unordered variables."""

    def interaction(self, a: Name, b: Name) -> pd.DataFrame:
        """How a variable differs between the levels of an unordered one, with 95% intervals.

        An example is how much more or less often each religion attends services. Each level is
        compared with the average row, with all other variables held fixed. If neither variable is
        unordered, the first that is binary supplies the levels. Between groups or with a moderator,
        the result is the difference or the change in this table.

        Returns
        -------
        pandas.DataFrame
            A row for each level, with the `mean`, the `sd` and the interval from `lower` to
            `upper`. Draws without the edge count as 0. If the other variable is discrete, the
            estimate is the change in the log odds of its next category. If it is continuous, it is
            the change in its mean, in standard deviations given the other variables. If both are
            unordered, there is a row for each two levels, with the log of how much likelier they
            are to occur together. ``["mean"].unstack()`` makes a two-way table of those. A level
            that fewer than five people have gets NaN, and a `note` that says so, because an
            estimate would give their answers away.
        """
        return interactions.table(self._network, a, b)
