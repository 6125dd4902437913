"""How the continuous columns were fitted, and which of their values are wild."""

from typing import TYPE_CHECKING

import pandas as pd

from bgms import _core

if TYPE_CHECKING:
    from bgms.results.shared import Results


def margins(fit: "Results") -> "pd.Series[str]":
    found = {
        variable.name: "ranks" if is_ranked else "gaussian"
        for variable, (is_ranked, _) in zip(
            fit.data.variables, _core.margins(fit._core), strict=True
        )
        if variable.kind == "continuous"
    }
    names = pd.Index(list(found), dtype=object, name="variable", tupleize_cols=False)
    return pd.Series(list(found.values()), names, dtype=str, name="margin")


def wild_values(fit: "Results") -> pd.DataFrame:
    data, labels = fit.data, fit.data.row_labels
    cells = [
        (labels[row], data.variables[column].name, data.values[row, column])
        for column, (_, rows) in enumerate(_core.margins(fit._core))
        for row in rows
    ]
    return pd.DataFrame(cells, columns=["row", "variable", "value"])
