"""A fit in a notebook. Every word that comes from the user is escaped here."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

import pandas as pd

from bgms.posterior import Network, Posterior
from bgms.results import text
from bgms.results.bayes_factors import with_printed_bf

# Notebooks typeset what stands between dollar signs, except under these classes.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def overview(posterior: Posterior) -> str:
    """What `repr` says, with the tables as tables."""
    parts = [
        f"<p><strong>{escape(text.data_line(posterior))}</strong><br>{escape(text.run_line(posterior))}</p>",
        *(f"<p><strong>Warning:</strong> {escape(message)}</p>" for message in posterior.warnings),
        *(f"<p>{escape(line)}</p>" for line in text.notes(posterior)),
        *_findings(posterior.tested),
    ]
    codings = _table(posterior.data.describe().reset_index())
    parts.append(f"<details><summary>Variables and their coding</summary>{codings}</details>")
    return _framed(parts)


def findings(networks: Sequence[Network]) -> str:
    """The counts of verdicts and the strongest edges."""
    return _framed(_findings(networks))


def _findings(networks: Sequence[Network]) -> Iterator[str]:
    yield from (f"<p>{escape(line)}</p>" for line in text.verdict_lines(networks))
    for network in networks:
        if len(strongest := text.strongest_edges(network)):
            title = f"{network.wording.strongest}{text.ALL_PAIRS}:"
            yield f"<p>{escape(title)}</p>{_table(strongest)}"


def _framed(parts: Iterable[str]) -> str:
    return f'<div class="bgms-fit {_NO_MATH}">{"".join(parts)}</div>'


def _table(table: pd.DataFrame) -> str:
    table = with_printed_bf(table)
    return table.to_html(index=False, border=0, escape=True, float_format="{:.3f}".format)
