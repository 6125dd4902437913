"""How Bayes factors print. Far from 1, a sample gives only their rough log."""

import copy
import math
from typing import Any

import pandas as pd

_SMALLEST_BF, LARGEST_BF = 0.001, 100_000


def format_bf(log_bf: float) -> str:
    """A Bayes factor to three digits, or a bound."""
    if log_bf > math.log(LARGEST_BF):
        return f"> {LARGEST_BF:g}"
    if log_bf < math.log(_SMALLEST_BF):
        return f"< {_SMALLEST_BF:g}"
    return f"{float(f'{math.exp(log_bf):.3g}'):g}"


def with_printed_bf(table: pd.DataFrame) -> pd.DataFrame:
    """The table, with any Bayes factors as text."""
    has_both = {"bf", "log_bf"} <= set(table.columns)
    return _finite(table.assign(bf=table["log_bf"].map(format_bf))) if has_both else table


def _finite(table: pd.DataFrame) -> pd.DataFrame:
    """An infinite log says only that no draw was on the other side, so it is left out."""
    return table.replace({"log_bf": [math.inf, -math.inf]}, math.nan)


class EvidenceTable(pd.DataFrame):
    """A data frame that shows an extreme `bf` as a bound. It holds the number, which can overflow.

    Selections from it do the same.
    """

    @property
    def _constructor(self) -> type["EvidenceTable"]:
        return EvidenceTable

    def to_string(self, *arguments: Any, **options: Any) -> Any:
        is_formatted = any(options.get(name) for name in ("formatters", "float_format"))
        return (self._plain() if is_formatted else self._shown()).to_string(*arguments, **options)

    def _repr_html_(self) -> Any:
        shown: Any = self._shown()
        return shown._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle opens without bgms."""
        return copy.copy, (self._plain(),)

    def _plain(self) -> pd.DataFrame:
        plain = pd.DataFrame(self)
        plain.attrs = self.attrs
        return plain

    def _shown(self) -> pd.DataFrame:
        plain = self._plain()
        is_there = list(plain.columns).count("bf") == 1 and plain["bf"].dtype.kind == "f"
        return _finite(plain.assign(bf=plain["bf"].map(_bounded))) if is_there else plain


def _bounded(bf: float) -> str:
    """Other numbers keep their digits, since the column may by now hold ranks or logs."""
    if bf > LARGEST_BF or 0 <= bf < _SMALLEST_BF:
        return format_bf(math.log(bf) if bf else -math.inf)
    return "NaN" if math.isnan(bf) else f"{bf:g}"
