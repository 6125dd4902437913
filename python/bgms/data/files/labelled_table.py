"""What every reader returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from bgms.data.frames import as_name


@dataclass(frozen=True)
class LabelledTable:
    """A table and, if its file has them, the label or question of each column."""

    frame: pd.DataFrame
    labels: Sequence[str | None] = ()

    def named(self, *, by_labels: bool) -> pd.DataFrame:
        """The table. A label replaces a name only if no other column has it, as either."""
        names = list(self.frame.columns)
        if by_labels and self.labels:
            uses = Counter([*names, *self.labels])
            pairs = zip(names, self.labels, strict=True)
            names = [label if label and uses[label] == 1 else name for name, label in pairs]
        return self.frame.set_axis([as_name(str(name)) for name in names], axis="columns")
