"""A report as a Word document."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import docx
import numpy as np
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor
from numpy.typing import NDArray

from bgms.report.blocks import Cells, Code, Heading, Items, Paragraph, Picture, Section, Table
from bgms.terminal import escape_controls

# Some twenty pages. Word is slow to lay out a longer table.
_MOST_ROWS = 1000
_CAPTION_HEIGHT = Cm(3)
# Every system has it, or a font of the same widths.
_FONT = "Arial"
# In points: a table's type, the usual width of one of its letters, and a cell's two margins.
_TYPE, _LETTER, _PADDING = 8, 4.5, 8
# A table as journals set it: rules above and below it and below its headings, and no others.
_TABLE_STYLE = f"""
<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="Results">
  <w:name w:val="Results"/>
  <w:tblPr>
    <w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders>
    <w:tblCellMar>
      <w:left w:w="{10 * _PADDING}" w:type="dxa"/><w:right w:w="{10 * _PADDING}" w:type="dxa"/>
    </w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:rPr><w:b/></w:rPr>
    <w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders></w:tcPr>
  </w:tblStylePr>
</w:style>"""


def document(title: str, subtitle: str, sections: Iterable[Section]) -> bytes:
    file = _empty_document()
    file.core_properties.title = escape_controls(title)[:255]
    file.add_heading(escape_controls(title), 0)
    file.add_paragraph(escape_controls(subtitle), "Subtitle")
    for heading, blocks in sections:
        file.add_heading(escape_controls(heading), 1)
        for block in blocks:
            match block:
                case Heading():
                    file.add_heading(escape_controls(block.text), 2)
                case Paragraph():
                    run = file.add_paragraph().add_run(escape_controls(block.text))
                    run.bold = block.is_warning
                case Items():
                    for line in block.lines:
                        file.add_paragraph(escape_controls(line), "List Bullet")
                case Picture():
                    _add_picture(file, block)
                case Table():
                    _add_table(file, block)
                case Code(summary=None):
                    file.add_paragraph("\n".join(map(escape_controls, block.lines)), "macro")
    file.save(content := io.BytesIO())
    return _undated(content)


def _empty_document() -> Any:
    """With the report's styles, and numbered pages."""
    file: Any = docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    page, styles = file.sections[0], file.styles
    page.left_margin = page.right_margin = Cm(2)
    [footer] = page.footer.paragraphs
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))  # noqa: SLF001

    styles["Normal"].font.name, styles["Normal"].font.size = _FONT, Pt(10)
    caption = styles["Caption"]
    caption.font.bold, caption.font.color.rgb = False, RGBColor(0, 0, 0)
    caption.paragraph_format.keep_together = True
    styles.element.append(parse_xml(_TABLE_STYLE))
    for name in ("Cell", "Number"):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.font.name, style.font.size, spacing = _FONT, Pt(_TYPE), style.paragraph_format
        spacing.space_before = spacing.space_after = Pt(1)
        spacing.line_spacing = 1.0
    styles["Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    return file


def _text_width(file: Any) -> int:
    page = file.sections[0]
    return int(page.page_width - page.left_margin - page.right_margin)


def _add_caption(file: Any, label: str, text: str) -> Any:
    paragraph = file.add_paragraph(style="Caption")
    paragraph.add_run(label).bold = True
    paragraph.add_run(f" {escape_controls(text)}")
    return paragraph


def _add_picture(file: Any, block: Picture) -> None:
    """It keeps its printed size, unless the page is too small for that."""
    if block.png is not None:
        paragraph, page = file.add_paragraph(), file.sections[0]
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        shape = paragraph.add_run().add_picture(io.BytesIO(block.png))
        height = page.page_height - page.top_margin - page.bottom_margin - _CAPTION_HEIGHT
        factor = min(1, _text_width(file) / shape.width, height / shape.height)
        shape.width, shape.height = int(factor * shape.width), int(factor * shape.height)
    _add_caption(file, block.label, block.caption)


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
    _add_caption(file, block.label, f"{block.caption}{cut}").paragraph_format.keep_with_next = True
    table = file.add_table(1, len(block.columns), "Results")
    widths = list(map(Pt, _widths(block.columns, _text_width(file) / Pt(1))))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    # python-docx takes far longer to build a row than to copy one.
    [pattern] = table._tbl.tr_lst  # noqa: SLF001
    pattern.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    for cell, column, width in zip(pattern.tc_lst, block.columns, widths, strict=True):
        [paragraph] = cell.p_lst
        cell.width, paragraph.style = width, "Cell" if column.values is None else "Number"
        paragraph.add_r().add_t("").set(qn("xml:space"), "preserve")
    rows = [pattern, *(deepcopy(pattern) for _ in range(min(count, _MOST_ROWS)))]
    pattern.getparent().extend(rows[1:])
    lines = zip(*([column.heading, *column.texts] for column in block.columns), strict=True)
    for row, texts in zip(rows, lines, strict=False):
        for element, text in zip(row.iter(qn("w:t")), texts, strict=True):
            element.text = escape_controls(text)
    # The headings repeat on every page, and never end one.
    rows[0].trPr.append(OxmlElement("w:tblHeader"))
    for cell in table.rows[0].cells:
        cell.paragraphs[0].paragraph_format.keep_with_next = True
    file.add_paragraph()


def _widths(columns: Sequence[Cells], room: float) -> NDArray[np.float64]:
    """In points. Where there is too little `room`, headings wrap first, then text, then numbers."""

    def needs(column: Cells) -> list[int]:
        texts = [*column.texts[:_MOST_ROWS], *column.heading.split()]
        word = max(len(word) for text in texts for word in text.split())
        line = max(map(len, texts))
        return [word, word if column.values is None else line, line, max(line, len(column.heading))]

    # From the tightest layout to the one in which nothing wraps, and beyond those in proportion.
    # Each column has a letter to spare, for a word of wide ones.
    layouts = _LETTER * (np.array(list(map(needs, columns))).T + 1) + _PADDING
    totals = layouts.sum(axis=1)
    widths = np.array([np.interp(room, totals, steps) for steps in layouts.T])
    return np.asarray(widths * room / widths.sum())
