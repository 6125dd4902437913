"""A report as a Word document."""

import io
import re
import zipfile
from collections.abc import Iterable
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt

from bgms.report.blocks import Code, Heading, Items, Paragraph, Picture, Section, Table
from bgms.terminal import escape_controls

# Some twenty pages. Word is slow to lay out a longer table.
_MOST_ROWS = 1000
_CAPTION_HEIGHT = Cm(3)
# What XML cannot hold, besides the control characters.
_NO_CHARACTERS = re.compile("[\ud800-\udfff\ufffe\uffff]")


def document(title: str, subtitle: str, sections: Iterable[Section]) -> bytes:
    file = docx.Document()
    properties = file.core_properties
    properties.author = properties.comments = ""
    file.sections[0].left_margin = file.sections[0].right_margin = Cm(2)
    file.add_heading(_text(title), 0)
    file.add_paragraph(_text(subtitle), "Subtitle")
    for heading, blocks in sections:
        file.add_heading(_text(heading), 1)
        for block in blocks:
            match block:
                case Heading():
                    file.add_heading(_text(block.text), 2)
                case Paragraph():
                    file.add_paragraph().add_run(_text(block.text)).bold = block.is_warning
                case Items():
                    for line in block.lines:
                        file.add_paragraph(_text(line), "List Bullet")
                case Picture():
                    _add_picture(file, block)
                case Table():
                    _add_table(file, block)
                case Code(summary=None):
                    file.add_paragraph("\n".join(map(_text, block.lines)), "macro")
    file.save(content := io.BytesIO())
    return _undated(content)


def _add_picture(file: Any, block: Picture) -> None:
    """It keeps its printed size, unless the page is too small for that."""
    if block.png is not None:
        paragraph, page = file.add_paragraph(), file.sections[0]
        paragraph.paragraph_format.keep_with_next = True
        shape = paragraph.add_run().add_picture(io.BytesIO(block.png))
        width = page.page_width - page.left_margin - page.right_margin
        height = page.page_height - page.top_margin - page.bottom_margin - _CAPTION_HEIGHT
        factor = min(1, width / shape.width, height / shape.height)
        shape.width, shape.height = int(factor * shape.width), int(factor * shape.height)
    file.add_paragraph(_text(f"{block.label} {block.caption}"), "Caption")


def _undated(archive: io.BytesIO) -> bytes:
    """A document is a zip archive. Without the time of writing, one fit always gives one file."""
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for name in old.namelist():
            method = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            new.writestr(zipfile.ZipInfo(name), old.read(name), method)
    return content.getvalue()


def _add_table(file: Any, block: Table) -> None:
    count = len(block.columns[0].texts)
    cut = f" These are the first {_MOST_ROWS} of its {count} rows." * (count > _MOST_ROWS)
    caption = file.add_paragraph(_text(f"{block.label} {block.caption}{cut}"), "Caption")
    caption.paragraph_format.keep_with_next = True
    table = file.add_table(1 + min(count, _MOST_ROWS), len(block.columns), "Light List")
    table.style.font.size = Pt(8)
    # The headings repeat on every page.
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # noqa: SLF001
    lines = zip(*([column.heading, *column.texts] for column in block.columns), strict=True)
    for row, texts in zip(table.rows, lines, strict=False):
        for cell, text, column in zip(row.cells, texts, block.columns, strict=True):
            [paragraph] = cell.paragraphs
            paragraph.add_run(_text(text))
            if column.values is not None:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    file.add_paragraph()


def _text(line: str) -> str:
    return _NO_CHARACTERS.sub("\ufffd", escape_controls(line))
