"""Renders the facilitator's Markdown as paragraphs of a Word file."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from docx.image.exceptions import (
    InvalidImageStreamError,
    UnexpectedEndOfFileError,
    UnrecognizedImageError,
)
from docx.shared import Cm
from markdown_it.tree import SyntaxTreeNode

from elicit_widgets.formatting import Table
from elicit_widgets.ui.markdown import get_markdown_parser

_MAX_IMAGE_WIDTH = Cm(15)
_LIST_STYLES = {"bullet_list": "List Bullet", "ordered_list": "List Number"}
_FONT_ATTRIBUTES = {"strong": "bold", "em": "italic", "s": "strike"}
_IMAGE_ERRORS = InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError


def _extract_text(node: SyntaxTreeNode) -> str:
    return (
        "".join(map(_extract_text, node.children))
        if node.children
        else node.content
        if node.token
        else ""
    )


class DocxMarkdownWriter:
    """Appends Markdown to a Word `document`, delegating tables to the `add_table` callback."""

    def __init__(
        self,
        document: Any,
        images: Mapping[str, bytes],
        add_table: Callable[[Table, Sequence[bool]], None],
    ) -> None:
        self._document, self._images, self._add_table = document, images, add_table

    def add_markdown(self, text: str) -> None:
        self._add_block(SyntaxTreeNode(get_markdown_parser().parse(text)), None)

    def _add_block(self, node: SyntaxTreeNode, style: str | None, depth: int = 0) -> None:
        match node.type:
            case "paragraph" | "heading":
                paragraph = self._document.add_paragraph(
                    style="Heading 4" if node.type == "heading" else style
                )
                self._add_inline(node, paragraph, [])
            case "table":
                rows = [
                    list(map(_extract_text, row.children))
                    for part in node.children
                    for row in part.children
                ]
                self._add_table(rows, [True] * len(rows[0]))
            case "fence" | "code_block":
                run = self._document.add_paragraph().add_run(node.content.rstrip())
                run.font.name = "Courier New"
            case "bullet_list" | "ordered_list":
                self._add_list(node, depth + 1)
            case _:
                for child in node.children:
                    self._add_block(child, "Quote" if node.type == "blockquote" else style, depth)

    def _add_list(self, node: SyntaxTreeNode, depth: int) -> None:
        style = (
            _LIST_STYLES[node.type] if depth == 1 else f"{_LIST_STYLES[node.type]} {min(depth, 3)}"
        )
        numbering = self._create_list_numbering(style, int(node.attrs.get("start", 1)))
        for item in node.children:
            for block in item.children:
                if block.type == "paragraph" and block is item.children[0]:
                    paragraph = self._document.add_paragraph(style=style)
                    paragraph._p.pPr.get_or_add_numPr().get_or_add_numId().val = numbering
                    self._add_inline(block, paragraph, [])
                else:
                    self._add_block(block, "List Continue", depth)

    def _create_list_numbering(self, style: str, start: int) -> int:
        """Create a list numbering that begins at `start`, and return its id.

        Without one, Word continues the numbering of the previous list in `style`.
        """
        definitions = self._document.part.numbering_part.element
        style_numbering = definitions.num_having_numId(
            self._document.styles[style].element.pPr.numPr.numId.val
        )
        numbering = definitions.add_num(style_numbering.abstractNumId.val)
        numbering.add_lvlOverride(0).add_startOverride(start)
        return int(numbering.numId)

    def _add_inline(self, node: SyntaxTreeNode, paragraph: Any, emphases: list[str]) -> None:
        match node.type:
            case "text" | "code_inline":
                font = paragraph.add_run(node.content).font
                for emphasis in emphases:
                    setattr(font, emphasis, True)
            case "softbreak" | "hardbreak":
                paragraph.add_run(" " if node.type == "softbreak" else "\n")
            case "image":
                self._add_image(node, paragraph)
            case _:
                inner = (
                    [*emphases, _FONT_ATTRIBUTES[node.type]]
                    if node.type in _FONT_ATTRIBUTES
                    else emphases
                )
                for child in node.children:
                    self._add_inline(child, paragraph, inner)
                if node.type == "link" and node.attrs["href"] != _extract_text(node):
                    paragraph.add_run(f" ({node.attrs['href']})")

    def _add_image(self, node: SyntaxTreeNode, paragraph: Any) -> None:
        name = unquote(str(node.attrs["src"]))
        try:
            image = paragraph.add_run().add_picture(io.BytesIO(self._images.get(name, b"")))
        except _IMAGE_ERRORS:  # the image is missing, or is WebP, which Word files do not support
            paragraph.add_run(
                f"[The image {_extract_text(node) or name[:60]} cannot be shown here.]"
            )
            return
        if image.width > _MAX_IMAGE_WIDTH:
            image.width, image.height = (
                _MAX_IMAGE_WIDTH,
                int(image.height * _MAX_IMAGE_WIDTH / image.width),
            )
