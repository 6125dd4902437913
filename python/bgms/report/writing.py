"""From a posterior to the file."""

import base64
import hashlib
import math
import warnings
from importlib.resources import files
from itertools import count
from os import PathLike
from pathlib import Path

import jinja2
import matplotlib.style
from markupsafe import Markup

from bgms import _core, atomic
from bgms.plots import canvas
from bgms.posterior import Posterior
from bgms.report import svg
from bgms.report.analysis import Analysis, Request
from bgms.report.sections import Sections
from bgms.results import text
from bgms.results.groups import assign_groups
from bgms.terminal import escape_controls


def write_report(posterior: Posterior, path: str | PathLike[str], request: Request) -> Path:
    if not isinstance(path, str | PathLike):
        raise TypeError(f"path must be that of a file, not {path!r}.")
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(
            f"A report is a web page, so its name must end in .html, not {path.name!r}."
        )
    atomic.destination(path)
    if request.groups is not None:
        assign_groups(request.groups, list(posterior.pairs.names))
    # The browser sets the text, in fonts of its own.
    with warnings.catch_warnings(), matplotlib.style.context("default"), canvas.offscreen():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        page = _render(Analysis(posterior, request))
    atomic.write(path, page)
    return path


def _render(analysis: Analysis) -> str:
    posterior, figures = analysis.posterior, count(1)
    template, style, script = (
        (files(__package__) / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_spelled_out,
    )
    environment.filters["svg"] = lambda own: svg.inline(own, posterior.pairs.names, next(figures))
    environment.filters["sort_key"] = _sort_key
    default = "Comparison of networks" if posterior.groups else "Network analysis"
    return environment.from_string(template).render(
        title=analysis.request.title or default,
        subtitle=text.data_line(posterior),
        sections=list(Sections(analysis)),
        version=_core.VERSION,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _spelled_out(value: object) -> object:
    is_plain = isinstance(value, str) and not isinstance(value, Markup)
    return escape_controls(str(value)) if is_plain else value


def _sort_key(value: float) -> str:
    """A number as JavaScript reads it."""
    return f"{value:.6g}".replace("inf", "Infinity") if not math.isnan(value) else "NaN"
