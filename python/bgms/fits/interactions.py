"""The method that reads an edge level by level."""

import pandas as pd

from bgms.data import Name
from bgms.fits.weights import Weights
from bgms.results import interactions


class Interactions(Weights):
    """The tables of the edges of a network that can have unordered variables."""

    def interaction(self, a: Name, b: Name) -> pd.DataFrame:
        """How one variable leans at each level of an unordered one, with 95% intervals.

        Each level is set against the average row, with all other variables held fixed. If neither
        variable is unordered, the first that is binary has the levels. For differences between
        groups, or changes with a moderator, it is the difference or the change in that table.

        Returns
        -------
        A row for each level, with the `mean`, the `sd` and the interval from `lower` to `upper`,
        zeros included. They are the change in the other variable's log odds of its next category
        or, if it is continuous, in its mean, in conditional standard deviations. If both are
        unordered, there is a row for each two levels, with the log of how much likelier they are
        together. ``["mean"].unstack()`` makes a table of those. A level that fewer than five
        people have gets NaN, and a `note` that says so: its lean would show their answers.
        """
        return interactions.table(self._network, a, b)
