"""The format-independent parts of a report, which the HTML and Word writers render."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from elicit_widgets.formatting import Table
from elicit_widgets.ui.plot import Plot

_NON_NUMERIC = re.compile(r"^[^\d−–-]|[^\W\d]{3}")


@dataclass(frozen=True)
class Heading:
    """A section heading. Level 1 is directly below the document title."""

    level: int
    text: str
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of plain text. With `is_aside`, it is rendered small and muted."""

    text: str
    is_aside: bool = False


@dataclass(frozen=True)
class MarkdownText:
    """Markdown that the facilitator wrote."""

    text: str


@dataclass(frozen=True)
class CodeBlock:
    """Preformatted source code."""

    text: str


@dataclass(frozen=True)
class DataTable:
    """A table whose first row is the header."""

    table: Table

    @property
    def text_column_indices(self) -> set[int]:
        """The indices of the left-aligned columns: the first, and any that is mostly text."""
        columns = enumerate(zip(*self.table[1:], strict=True))
        return {0} | {index for index, cells in columns if _is_text_column(cells)}

    @property
    def left_alignment_flags(self) -> list[bool]:
        text_columns = self.text_column_indices
        return [index in text_columns for index in range(len(self.table[0]))]


def _is_text_column(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_NON_NUMERIC.search(cell)) for cell in filled) > len(filled)


@dataclass(frozen=True)
class ChartGroup:
    """Plots and an optional table, which are laid out side by side if they fit."""

    plots: Sequence[Plot]
    side_table: DataTable = DataTable([])


ReportPart = Heading | Paragraph | MarkdownText | CodeBlock | DataTable | ChartGroup


def remove_empty_parts(parts: Sequence[ReportPart]) -> list[ReportPart]:
    """Return `parts` without empty parts or the headings of sections that become empty."""
    remaining: list[ReportPart] = []
    for part in reversed(parts):
        match part:
            case Heading(level) if not remaining or (
                isinstance(remaining[-1], Heading) and remaining[-1].level <= level
            ):
                continue
            case Paragraph("") | MarkdownText("") | DataTable([]) | ChartGroup([], DataTable([])):
                continue
        remaining.append(part)
    return remaining[::-1]
