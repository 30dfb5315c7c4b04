"""Renders a report as a Word file, with native headings and tables, and charts as images."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import docx
import resvg_py
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from elicit_widgets.formatting import Table
from elicit_widgets.report import content
from elicit_widgets.report.docx_markdown import DocxMarkdownWriter
from elicit_widgets.ui.plot import Plot
from elicit_widgets.ui.svg import CHART_WIDTH, compute_chart_width, render_svg
from elicit_widgets.ui.template_renderer import replace_control_characters

_TEXT_WIDTH, _CHART_WIDTH, _HALF_WIDTH, _MAX_HEIGHT = 17.0, 10.0, 8.1, 22.0  # centimetres
_PIXELS_PER_CM = 80
_CELL_FONT_POINTS = 8.5
_MAX_UNWRAPPED_CHARACTERS = 10  # a cell this short stays on one line
_MAX_UNSPLIT_ROWS = 11  # a table this short stays on one page
_MINUS = re.compile(r"-(?=\d)")
_TABLE_STYLE = "Light List Accent 1"


def _create_document(title: str) -> Any:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = (
        replace_control_characters(title)[:255],
        "",
        "",
    )
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    normal: Any = document.styles["Normal"]
    normal.font.name, normal.font.size = "Arial", Pt(10)
    normal.paragraph_format.space_after = Pt(6)
    caption: Any = document.styles["Caption"]
    caption.font.bold, caption.font.color.rgb = False, RGBColor(0x55, 0x55, 0x55)
    caption.font.size = Pt(7.5)
    cell: Any = document.styles.add_style("Table Text", normal.type)
    cell.base_style, cell.font.size, cell.font.bold = normal, Pt(_CELL_FONT_POINTS), False
    cell.paragraph_format.space_after, cell.paragraph_format.line_spacing = Pt(1), 1
    number_style: Any = document.styles.add_style("Table Number", normal.type)
    number_style.base_style, number_style.paragraph_format.alignment = (
        cell,
        WD_ALIGN_PARAGRAPH.RIGHT,
    )
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    return document


def _estimate_cell_width(text: str) -> float:
    """Estimate the width of a cell that contains `text`, in centimeters, including margins."""
    wide_count = sum(character.isupper() or character in "%mw" for character in text)
    return 0.45 + 0.16 * len(text) + 0.08 * wide_count


def _compute_column_widths(rows: Table, available_width: float) -> list[float]:
    """Fit each column to its longest word, and give the spare width to those with long texts."""
    min_widths, preferred_widths = [], []
    for heading, *cells in zip(*rows, strict=True):
        tokens = heading.split(" ")
        for cell in cells:
            tokens += [cell] if len(cell) <= _MAX_UNWRAPPED_CHARACTERS else cell.split(" ")
        min_widths.append(max(_estimate_cell_width(token[:18]) for token in tokens))
        preferred_widths.append(max(_estimate_cell_width(cell[:80]) for cell in (heading, *cells)))
    if sum(preferred_widths) <= available_width:
        return preferred_widths
    if sum(min_widths) >= available_width:
        return min_widths
    share = (available_width - sum(min_widths)) / (sum(preferred_widths) - sum(min_widths))
    return [
        low + share * (high - low) for low, high in zip(min_widths, preferred_widths, strict=True)
    ]


def _append_text(paragraph: Any, text: str) -> None:
    """Append `text` to `paragraph`, with no line break between a minus sign and its digits."""
    first, *rest = _MINUS.split(replace_control_characters(text))
    paragraph.add_run(first)
    for digits in rest:
        paragraph.add_run(digits)._r.insert(0, OxmlElement("w:noBreakHyphen"))


def _add_unsplittable_row(table: Any) -> Any:
    """Add and return a row of `table` that a page break cannot split."""
    row = table.add_row()
    row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    return row


class _DocxWriter:
    """Appends report parts to a Word document.

    A `container` parameter is the document, or a cell of a two-column layout table.
    """

    def __init__(self, title: str, images: Mapping[str, bytes]) -> None:
        self.document = _create_document(title)
        self._markdown_writer = DocxMarkdownWriter(self.document, images, self.add_table)
        # python-docx searches all the styles whenever one is set by its name.
        self._style_ids = {style.name: style.style_id for style in self.document.styles}
        # keeps the text between a question's heading and its chart on their page
        self._keep_with_next = False
        self._add_paragraph(self.document, title, "Title")

    def _add_paragraph(self, container: Any, text: str, style: str = "Normal") -> Any:
        paragraph = container.add_paragraph()
        _append_text(paragraph, text)
        paragraph._p.style = self._style_ids[style]
        return paragraph

    def add_part(self, part: content.ReportPart) -> None:
        match part:
            case content.Heading(level, text, new_page):
                heading = self._add_paragraph(self.document, text, f"Heading {level}")
                heading.paragraph_format.page_break_before = new_page or None
                self._keep_with_next = level == 3
            case content.Paragraph(text, is_aside):
                paragraph = self._add_paragraph(
                    self.document, text, "Caption" if is_aside else "Normal"
                )
                paragraph.paragraph_format.keep_with_next = self._keep_with_next or None
            case content.MarkdownText(text):
                self._markdown_writer.add_markdown(replace_control_characters(text))
            case content.CodeBlock(text):
                run = self.document.add_paragraph().add_run(replace_control_characters(text))
                run.font.name, run.font.size = "Courier New", Pt(8.5)
            case content.DataTable(rows):
                self.add_table(rows, part.left_alignment_flags)
            case content.ChartGroup(plots, side_table):
                self._add_charts(plots, side_table)

    def add_table(self, rows: Table, is_left_aligned: Sequence[bool]) -> None:
        self._fill_table(
            self.document.add_table(0, len(is_left_aligned)), rows, is_left_aligned, _TEXT_WIDTH
        )
        self.document.add_paragraph().paragraph_format.space_after = Pt(2)

    def _fill_table(
        self, table: Any, rows: Table, is_left_aligned: Sequence[bool], available_width: float
    ) -> None:
        table._tbl.tblStyle_val, table.autofit = self._style_ids[_TABLE_STYLE], False
        widths, self._keep_with_next = _compute_column_widths(rows, available_width), False
        scale = min(1, available_width / sum(widths))
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Cm(scale * width)
        for texts in rows:
            for cell, text, left in zip(
                _add_unsplittable_row(table).cells, texts, is_left_aligned, strict=True
            ):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = self._style_ids["Table Text" if left else "Table Number"]
                _append_text(paragraph, text)
                for run in paragraph.runs if scale < 0.99 else ():
                    run.font.size = Pt(max(5, int(_CELL_FONT_POINTS * scale)))
        if len(rows) <= _MAX_UNSPLIT_ROWS:
            for cell in table.columns[0].cells[:-1]:
                cell.paragraphs[0].paragraph_format.keep_with_next = True
        table.rows[0]._tr.trPr.append(OxmlElement("w:tblHeader"))

    def _add_charts(self, plots: Sequence[Plot], side_table: content.DataTable) -> None:
        is_pair = len(plots) + bool(side_table.table) == 2
        if not is_pair or any(compute_chart_width(plot) > CHART_WIDTH for plot in plots):
            for plot in plots:
                self._add_chart(self.document, self.document.add_paragraph(), plot, _CHART_WIDTH)
            if side_table.table:
                self.add_part(side_table)
            return
        cells = _add_unsplittable_row(self.document.add_table(0, 2)).cells
        for cell, plot in zip(cells, plots, strict=False):
            self._add_chart(cell, cell.paragraphs[0], plot, _HALF_WIDTH)
        if side_table.table:
            inner = cells[1].add_table(0, len(side_table.left_alignment_flags))
            self._fill_table(inner, side_table.table, side_table.left_alignment_flags, _HALF_WIDTH)
        self._add_paragraph(
            self.document, "", "Table Text"
        )  # or Word would join it to the next table

    def _add_chart(self, container: Any, paragraph: Any, plot: Plot, default_width: float) -> None:
        self._keep_with_next = False
        width = min(_TEXT_WIDTH, default_width * compute_chart_width(plot) / CHART_WIDTH)
        png = resvg_py.svg_to_bytes(
            svg_string=str(render_svg(plot)), width=round(_PIXELS_PER_CM * width)
        )
        image = paragraph.add_run().add_picture(io.BytesIO(bytes(png)), Cm(width))
        if (excess := image.height / Cm(_MAX_HEIGHT)) > 1:
            image.width, image.height = int(image.width / excess), Cm(_MAX_HEIGHT)
        image._inline.docPr.set("descr", replace_control_characters(f"Chart: {plot.title}"))
        if plot.caption:
            paragraph.paragraph_format.keep_with_next = True
            self._add_paragraph(container, plot.caption, "Caption")


def render_docx(
    title: str, parts: Sequence[content.ReportPart], images: Mapping[str, bytes]
) -> bytes:
    writer, file = _DocxWriter(title, images), io.BytesIO()
    for part in parts:
        writer.add_part(part)
    writer.document.save(file)
    return file.getvalue()
