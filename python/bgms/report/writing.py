"""From a posterior to the file."""

import base64
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Self

import jinja2
import matplotlib.style
from markupsafe import Markup

from bgms import _core, atomic, global_state, interrupts
from bgms.errors import BgmsWarning, cause_of, warn
from bgms.plots import Drawing, canvas
from bgms.posterior import Posterior
from bgms.report import code, prose, svg, word
from bgms.report.analysis import Analysis, ReportOptions
from bgms.report.blocks import Block, Figure, Paragraph, Picture, Section, Table
from bgms.report.sections import of_network
from bgms.results import references, text
from bgms.results.groups import assign_groups
from bgms.terminal import escape_controls

# Enough to read a draft in Word. A figure that has files of its own keeps their resolution.
_DRAFT_DPI = 150


@dataclass(frozen=True)
class Page:
    """A report that is yet to be drawn. Its `sections` can be computed as they are read.

    `run_checks` does the longest part of that beforehand, and can do so in another thread.
    """

    analysis: Analysis
    title: str
    sections: Iterable[Section]
    run_checks: Callable[[], object]

    def computed(self) -> Self:
        return replace(self, sections=[(title, list(blocks)) for title, blocks in self.sections])

    def figures_for_files(self) -> dict[str, Figure]:
        """By the name of their files, once it is `computed`."""
        blocks = (block for _, blocks in self.sections for block in blocks)
        return {x.file: x for x in blocks if isinstance(x, Figure) and x.file}


def compose(posterior: Posterior, options: ReportOptions) -> Page:
    analysis = Analysis(posterior.network, options)
    sections = of_network(analysis)
    return Page(analysis, "Network analysis", sections, analysis.run_predictability_and_checks)


def write_page(page: Page, path: str | PathLike[str]) -> Path:
    """The sections are computed only once the path is checked."""
    posterior, options = page.analysis.posterior, page.analysis.options
    if not isinstance(path, str | PathLike):
        raise TypeError(f"path must be that of a file, not {path!r}.")
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm", ".docx"):
        raise ValueError(
            f"A report's name must end in .html, or for Word in .docx, not {path.name!r}."
        )
    atomic.destination(path)
    if options.groups is not None:
        assign_groups(options.groups, list(posterior.pairs.names))
    is_word = path.suffix.lower() == ".docx"
    numbered = _numbered(_with_pictures(page.sections, posterior, {}, for_word=is_word))
    atomic.write(path, (_as_word if is_word else _as_html)(page, numbered))
    return path


def write_all_forms(
    page: Page, command: str | None, drawn: Mapping[str, Drawing], folder: Path
) -> None:
    """Write the web page, the Word document and the text files, all from the same blocks.

    A `command` that repeats the analysis goes before the Python. `drawn` has the figures of a job's
    files by name, so that they are not drawn again. The methods replace those of the fit alone,
    since they also cover its analyses.
    """
    sections = _with_command(page.sections, command)
    numbered = _numbered(_with_pictures(sections, page.analysis.posterior, drawn, for_word=True))
    methods, results = (prose.plain(dict(numbered)[x]) for x in (prose.METHODS, prose.RESULTS))
    contents: dict[str, str | bytes] = {
        "report.html": _as_html(page, numbered),
        "report.docx": _as_word(page, numbered),
        "results.txt": results,
        "methods.txt": methods,
        "references.bib": references.bibtex(methods),
    }
    for name, content in contents.items():
        atomic.write(folder / name, content)


def is_in_the_style_of_reports() -> bool:
    """Whether matplotlib's settings are its defaults, in which reports are drawn."""

    def settings() -> list[object]:
        # To read the backend is to import pyplot.
        return [matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"]

    with global_state.exclusive():
        own = settings()
        with matplotlib.style.context("default"):
            return own == settings()


def _with_command(sections: Iterable[Section], command: str | None) -> Iterator[Section]:
    for heading, blocks in sections:
        is_led = command and heading == prose.CODE
        yield heading, code.led_by_command(str(command), blocks) if is_led else blocks


def _with_pictures(
    sections: Iterable[Section],
    posterior: Posterior,
    drawn: Mapping[str, Drawing],
    *,
    for_word: bool,
) -> list[Section]:
    picture = partial(_picture, posterior, drawn, count(1), for_word)
    return [
        (heading, [picture(x, heading) if isinstance(x, Figure) else x for x in blocks])
        for heading, blocks in sections
    ]


def _numbered(sections: Iterable[Section]) -> list[Section]:
    """The sections, with a label for each picture and each table."""
    numbers = {"Figure": count(1), "Table": count(1)}

    def labelled(block: Block) -> Block:
        if not isinstance(block, Picture | Table):
            return block
        noun = "Table" if isinstance(block, Table) else "Figure"
        return replace(block, label=f"{noun} {next(numbers[noun])}.")

    return [(heading, list(map(labelled, blocks))) for heading, blocks in sections]


def _as_word(page: Page, sections: Iterable[Section]) -> bytes:
    return word.document(*_titles(page), sections)


def _titles(page: Page) -> tuple[str, str]:
    return page.analysis.options.title or page.title, text.data_line(page.analysis.posterior)


def _as_html(page: Page, sections: Iterable[Section]) -> str:
    title, subtitle = _titles(page)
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
    environment.filters["sort_key"] = _sort_key
    environment.tests["kind"] = lambda block, name: type(block).__name__ == name
    return environment.from_string(template).render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        version=_core.VERSION,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _picture(
    posterior: Posterior,
    drawn: Mapping[str, Drawing],
    numbers: Iterator[int],
    for_word: bool,
    block: Figure,
    section: str,
) -> Block:
    """A figure as its picture, or else as the reason why there is none."""
    shared = drawn.get(block.file or block.same_as or "")
    dpi = _DRAFT_DPI if shared is None else canvas.FILE_DPI
    try:
        # Missing glyphs do not matter: the browser sets the text, in whatever fonts it has.
        with canvas.offscreen(), matplotlib.style.context("default"):
            drawing = shared or canvas.finalised(block.draw(), dpi)
            png = drawing.image("png", dpi=dpi) if for_word else None
            with interrupts.deferred():
                picture = svg.inline(drawing, posterior.pairs.names, next(numbers))
    except Exception as error:
        warn(f"The report lacks a figure under {section}: {cause_of(error)}.", BgmsWarning)
        return Paragraph(
            f"A figure is missing here, since it could not be drawn: {cause_of(error)}."
            + f" Its caption was: {block.caption}" * bool(block.caption),
            is_warning=True,
        )
    return Picture(picture, f"{drawing.caption} {block.caption}".strip(), bool(drawing.spots), png)


def _spelled_out(value: object) -> object:
    is_plain = isinstance(value, str) and not isinstance(value, Markup)
    return escape_controls(str(value)) if is_plain else value


def _sort_key(value: float) -> str:
    """A number as JavaScript reads it."""
    return f"{value:.6g}".replace("inf", "Infinity") if not math.isnan(value) else "NaN"
