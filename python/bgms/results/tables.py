"""How tables print."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from bgms.results.bayes_factors import with_printed_bf
from bgms.results.edges import without_symbols
from bgms.terminal import printable


def format_title(title: str) -> str:
    return printable(without_symbols(title))


def format_lines(lines: Iterable[str], indent: int = 4) -> str:
    """Lines as text. One that is too long goes on below, indented."""
    hanging = " " * indent
    return "\n".join(
        textwrap.fill(printable(line), 100, subsequent_indent=hanging) for line in lines
    )


def format_table(table: pd.DataFrame, *, index: bool = True, rows: int = 20) -> str:
    """A table as text, with three decimals and whole effective sample sizes."""
    whole = {name: "{:.0f}".format for name in table.columns if str(name).startswith("ess")}
    table = with_printed_bf(table)
    words = table.select_dtypes(exclude=["number", "bool"]).map(_printable_cell)
    shown = table.assign(**words).rename(index=_printable_cell)
    if isinstance(scale := table.columns.name, str):
        shown = shown.rename_axis(columns=format_title(scale))
    return shown.to_string(
        index=index, max_rows=rows, float_format="{:.3f}".format, formatters=dict(whole)
    )


def _printable_cell(cell: object) -> object:
    return printable(cell) if isinstance(cell, str) else cell


class Summary(Mapping[str, pd.DataFrame]):
    """A table for each kind of quantity, such as ``summary["main"]`` or ``summary.main``."""

    def __init__(
        self, heading: str, tables: Mapping[str, pd.DataFrame], titles: Mapping[str, str]
    ) -> None:
        self._heading, self._tables, self._titles = heading, dict(tables), titles

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._tables[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._tables:
            raise AttributeError(f"This summary has the tables {', '.join(self)}, not {name!r}.")
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        tables = (f"{self._title(name)} (.{name})\n{format_table(self[name])}" for name in self)
        return "\n\n".join([self._heading, *tables])

    def _title(self, name: str) -> str:
        scale = self[name].attrs.get("scale")
        title = self._titles[name]
        return format_title(f"{title}, {scale}" if scale else title)
