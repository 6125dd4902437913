"""A fit in a notebook. Every word that comes from the user is escaped here."""

from html import escape

import pandas as pd

from bgms.posterior import Posterior
from bgms.results import text
from bgms.results.tables import with_printed_bf

# Notebooks typeset what stands between dollar signs, except under these classes.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def overview(posterior: Posterior) -> str:
    """What `repr` says, with the tables as tables."""
    network = posterior.network
    parts = [
        f"<p><strong>{escape(text.data_line(posterior))}</strong><br>{escape(text.run_line(posterior))}</p>",
        *(f"<p><strong>Warning:</strong> {escape(message)}</p>" for message in posterior.warnings),
        *(f"<p>{escape(line)}</p>" for line in text.notes(posterior) + text.verdict_lines(network)),
    ]
    if len(strongest := text.strongest_edges(network)):
        title = f"{network.wording.strongest}{text.ALL_PAIRS}:"
        parts += [f"<p>{escape(title)}</p>", _table(strongest)]
    codings = _table(posterior.data.describe().reset_index())
    parts.append(f"<details><summary>Variables and their coding</summary>{codings}</details>")
    return f'<div class="bgms-fit {_NO_MATH}">{"".join(parts)}</div>'


def _table(table: pd.DataFrame) -> str:
    table = with_printed_bf(table)
    return table.to_html(index=False, border=0, escape=True, float_format="{:.3f}".format)
