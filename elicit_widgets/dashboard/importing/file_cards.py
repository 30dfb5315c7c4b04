"""The Import tab's card for each file, and the menus for its import prompts."""

from functools import partial

from elicit_widgets.dashboard.importing.mapping_grid import MappingGrid
from elicit_widgets.dashboard.importing.session import ImportSession
from elicit_widgets.formats.import_batch import format_errors
from elicit_widgets.formats.import_choices import ImportPrompt, PromptPriority
from elicit_widgets.formats.merge.result import (
    FileMergeReport,
    MergeResult,
    format_answer,
)
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.formatting import format_count, format_ordinal
from elicit_widgets.ui.blocks import (
    Block,
    CollapsibleSection,
    HorizontalContainer,
    StyledContainer,
    Table,
    Text,
)
from elicit_widgets.ui.form_page import FormPage

_MAX_VISIBLE_ERRORS, _MAX_LISTED_ROWS = 50, 200
_COLUMNS_WITHOUT_SCROLLING = 5


def _describe_planned_effect(report: FileMergeReport) -> str:
    has_effect = report.changes or report.added_questions
    return f"{'If applied: ' if has_effect else ''}{report.format_summary()}"


def _build_answer_preview(report: FileMergeReport, table_name: str) -> list[Block]:
    """Return the first answers that the table or file `table_name` gives."""
    entries = [
        (location.removeprefix(table_name).strip(", ").removeprefix("row "), answer)
        for location, answer in report.preview_rows
        if location.startswith(table_name)
    ]
    blocks: list[Block] = [Text("The first answers, as they are read", "heading")]
    if not entries:
        return []
    rows = [
        [location, answer.expert, answer.question, str(answer.round), format_answer(answer)]
        for location, answer in entries
    ]
    rows.insert(0, ["Row", "Expert", "Question", "Round", "Answer"])
    if all(answer.round == 1 for _, answer in entries):
        rows = [[*row[:3], row[4]] for row in rows]
    blocks.append(Table(rows, left_aligned=True))
    if any(answer.kind_definition.takes_percentiles for _, answer in entries):
        levels = " / ".join(map(format_ordinal, report.levels))
        blocks.append(Text(f"Percentiles are shown as {levels}.", "quiet"))
    return [StyledContainer("answers", "answers", blocks)]


def _build_row_account(table: TableReport, table_id: str) -> list[Block]:
    """Return the count of rows by status, with a list of those that are not wholly imported."""
    rows = [
        [str(number), status.capitalize(), reason]
        for number, (status, reason) in sorted(table.outcomes.items())
        if reason
    ]
    title = f"It has {table.format_counts()}"
    if not rows:
        return [Text(title)]
    details: list[Block] = [
        Table([["Row", "Status", "Reason"], *rows[:_MAX_LISTED_ROWS]], left_aligned=True)
    ]
    if len(rows) > _MAX_LISTED_ROWS:
        details.append(Text(f"And {len(rows) - _MAX_LISTED_ROWS:,} more.", "quiet"))
    return [CollapsibleSection(f"{table_id} rows", title, details)]


class FileCardList:
    """Shows how each uploaded file was parsed, and the prompts that resolve its ambiguities."""

    def __init__(self, page: FormPage, session: ImportSession) -> None:
        self._page, self._session = page, session

    def build_blocks(self, preview: MergeResult) -> list[Block]:
        has_multiple_files = len(preview.files) > 1
        cards: list[Block] = [
            self._compose_file_report(index, report, has_multiple_files)
            for index, report in enumerate(preview.files)
        ]
        return [
            *self._compose_import_option_menus(("required",)),
            StyledContainer("files", "files", cards),
            *self._compose_import_option_menus(("advised", "optional")),
        ]

    def _compose_file_report(
        self, index: int, report: FileMergeReport, is_collapsed: bool
    ) -> StyledContainer:
        name = report.name
        remove = self._page.create_button(
            f"remove {index} {name}",
            "Remove",
            partial(self._session.remove_files, report.paths),
            name=f"Remove {name}",
        )
        description = StyledContainer(
            "words", "text-block", [Text(name, "heading"), Text(_describe_planned_effect(report))]
        )
        blocks: list[Block] = [description, HorizontalContainer("actions", [remove])]
        if report.errors:
            blocks.append(Text(format_errors(report.errors, _MAX_VISIBLE_ERRORS), "warning"))
        card_id = f"file {index} {name}"
        if is_collapsed and not report.errors:
            build_details = partial(self._build_reading_blocks, card_id, report)
            blocks.append(
                self._page.create_collapsible(f"{card_id} details", "How it is read", build_details)
            )
        else:
            blocks += self._build_reading_blocks(card_id, report)
        if report.notes:
            blocks.append(Text("\n".join(report.notes), "quiet"))
        return StyledContainer(card_id, "item", blocks)

    def _build_reading_blocks(self, card_id: str, report: FileMergeReport) -> list[Block]:
        """Return each table's grid with the answers that it gives, or else the answers alone.

        A sheet is collapsed if it is not read, or has the same headings as an earlier one.
        """
        tables = [table for table in report.tables if not table.is_exported]
        if not tables:
            return _build_answer_preview(report, report.name)
        blocks: list[Block] = []
        for index, table in enumerate(tables):
            table_id, title = f"{card_id} {index}", f"Sheet {table.table.sheet.title}"
            build = partial(
                self._build_table_blocks,
                table_id,
                table,
                report,
                title if tables[1:] else "The file",
            )
            is_repeat = any(other.table.key == table.table.key for other in tables[:index])
            is_unread = not (
                table.mapping.find_columns("value") or table.mapping.find_columns("question")
            )
            if is_repeat or (is_unread and tables[1:] and not report.errors):
                summary = (
                    f"{title} has {table.format_counts()}" if is_repeat else f"{title} is not read."
                )
                blocks.append(self._page.create_collapsible(f"{table_id} sheet", summary, build))
            else:
                blocks += build()
        return blocks

    def _build_table_blocks(
        self, table_id: str, table: TableReport, report: FileMergeReport, title: str
    ) -> list[Block]:
        grid = MappingGrid(self._page, self._session, table, table_id)
        instruction = (
            f"Check the role above each of its {format_count(grid.column_count, 'column')}."
        )
        if table.queried_columns:
            instruction = "Choose a role above each highlighted column."
        if grid.column_count > _COLUMNS_WITHOUT_SCROLLING:
            instruction += " Scroll sideways for any that do not fit."
        source: list[Block] = [
            Text(title, "heading"),
            Text(instruction, "quiet"),
            *grid.build_grid(),
            grid.build_layout_menus(),
        ]
        pair = [
            StyledContainer("source", "source", source),
            *_build_answer_preview(report, table.table.name),
        ]
        return [
            StyledContainer(f"{table_id} mapping", "mapping", pair),
            *_build_row_account(table, table_id),
        ]

    def _create_prompt_menu(self, key: str, prompt: ImportPrompt) -> Block:
        return self._page.create_menu(
            key,
            prompt.message,
            prompt.options,
            prompt.selected,
            partial(self._session.set_selection, key),
        )

    def _compose_import_option_menus(self, priorities: tuple[PromptPriority, ...]) -> list[Block]:
        """Build the prompts of `priorities`, collapsing groups that are optional and unanswered."""
        groups: dict[str, dict[str, ImportPrompt]] = {}
        for key, prompt in self._session.options.prompts.items():
            if prompt.priority in priorities:
                groups.setdefault(prompt.heading, {})[key] = prompt
        expanded: list[Block] = []
        collapsed: list[Block] = []
        for heading, prompts in groups.items():
            menus = StyledContainer(
                "menus",
                "fields",
                [self._create_prompt_menu(key, prompt) for key, prompt in prompts.items()],
            )
            if any(prompt.priority != "optional" or prompt.selected for prompt in prompts.values()):
                expanded.append(
                    StyledContainer(
                        f"{priorities[0]} {heading}", "choice", [Text(heading, "heading"), menus]
                    )
                )
            else:
                collapsed.append(CollapsibleSection(heading, heading, [menus]))
        return expanded + collapsed
