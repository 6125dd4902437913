"""From a posterior to the file."""

import base64
import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import count
from os import PathLike
from pathlib import Path

import jinja2
import matplotlib.style
from markupsafe import Markup

from bgms import _core, atomic, interrupts
from bgms.errors import BgmsWarning, cause_of, warn
from bgms.plots import canvas
from bgms.posterior import Posterior
from bgms.report import code, figures, prose, svg, word
from bgms.report.analysis import Analysis, ReportOptions
from bgms.report.blocks import Block, Figure, Paragraph, Picture, Section, Table
from bgms.report.sections import of_network
from bgms.results import references, text
from bgms.results.groups import assign_groups
from bgms.terminal import escape_controls


@dataclass(frozen=True)
class WithCompanions:
    """The path of a web page that gets its other forms beside it, all from the same blocks.

    They are the Word document of the same name, methods.txt, references.bib and results.txt.
    A `command` that repeats the analysis goes before the Python.
    """

    page: Path
    command: str | None = None

    def __fspath__(self) -> str:
        return str(self.page)


def write_report(posterior: Posterior, path: str | PathLike[str], options: ReportOptions) -> Path:
    analysis = Analysis(posterior.network, options)
    return write_page(analysis, path, "Network analysis", of_network(analysis))


def write_page(
    analysis: Analysis, path: str | PathLike[str], title: str, sections: Iterator[Section]
) -> Path:
    """The `sections` are computed only once the path is checked."""
    posterior, options = analysis.posterior, analysis.options
    if not isinstance(path, str | PathLike):
        raise TypeError(f"path must be that of a file, not {path!r}.")
    if isinstance(path, WithCompanions) and path.command:
        sections = _with_command(sections, path.command)
    has_companions, path = isinstance(path, WithCompanions), Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm", ".docx"):
        raise ValueError(
            f"A report's name must end in .html, or for Word in .docx, not {path.name!r}."
        )
    atomic.destination(path)
    if options.groups is not None:
        assign_groups(options.groups, list(posterior.pairs.names))
    is_word = path.suffix.lower() == ".docx"
    drawn = _with_pictures(sections, posterior, for_word=is_word or has_companions)
    title, numbered = options.title or title, _numbered(drawn)
    as_word = partial(word.document, title, text.data_line(posterior), numbered)
    contents = {path: as_word() if is_word else _render(posterior, title, numbered)}
    if has_companions:
        methods, results = (prose.plain(dict(numbered)[x]) for x in (prose.METHODS, prose.RESULTS))
        contents |= {
            path.with_suffix(".docx"): as_word(),
            path.with_name("results.txt"): results,
            path.with_name("methods.txt"): methods,
            path.with_name("references.bib"): references.bibtex(methods),
        }
    for file, content in contents.items():
        atomic.write(file, content)
    return path


def _with_command(sections: Iterable[Section], command: str) -> Iterator[Section]:
    for heading, blocks in sections:
        yield heading, code.led_by_command(command, blocks) if heading == prose.CODE else blocks


def _with_pictures(
    sections: Iterable[Section], posterior: Posterior, *, for_word: bool
) -> list[Section]:
    numbers = count(1)
    return [
        (heading, [_drawn(block, heading, posterior, numbers, for_word) for block in blocks])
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


def _render(posterior: Posterior, title: str, sections: Iterable[Section]) -> str:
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
        subtitle=text.data_line(posterior),
        sections=sections,
        version=_core.VERSION,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _drawn(
    block: Block, section: str, posterior: Posterior, numbers: Iterator[int], for_word: bool
) -> Block:
    """A figure as its picture, or else as the reason why there is none. Other blocks stay."""
    if not isinstance(block, Figure):
        return block
    figures.collect(block)
    try:
        # Missing glyphs do not matter: the browser sets the text, in whatever fonts it has.
        with canvas.offscreen(), matplotlib.style.context("default"):
            drawing = block.draw()
            with interrupts.deferred():
                picture = svg.inline(drawing, posterior.pairs.names, next(numbers))
                png = word.png(drawing) if for_word else None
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
