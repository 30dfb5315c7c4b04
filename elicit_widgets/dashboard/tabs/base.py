"""The base class and layout helpers of the tabs that show results."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table as Rows
from elicit_widgets.question_views.presenter import PanelResultsView
from elicit_widgets.results.results import StudyResults
from elicit_widgets.ui.blocks import (
    Block,
    CollapsibleSection,
    Figure,
    HorizontalContainer,
    StyledContainer,
    Table,
    Text,
)
from elicit_widgets.ui.form_page import FormPage
from elicit_widgets.ui.plot import Plot


def compose_table(rows: Rows, *, is_text: bool = False) -> list[Block]:
    """Return a list with a table block for `rows`, or an empty list if there are no rows."""
    return [Table(rows, is_text)] if rows else []


def compose_columns(id: str, *column_blocks: Sequence[Block]) -> StyledContainer:
    """Lay out each non-empty sequence in `column_blocks` as a column, side by side."""
    parts: list[Block] = [
        StyledContainer(str(index), "column", list(blocks))
        for index, blocks in enumerate(column_blocks)
        if blocks
    ]
    return StyledContainer(id, "columns", parts)


def compose_panel_summary(view: PanelResultsView) -> list[Block]:
    """Build the tables and sentences that accompany the plots of `view`."""
    blocks = compose_table(view.table)
    if view.sentences:
        blocks += [Text(view.heading, "heading"), *map(Text, view.sentences)]
    if view.answers:
        blocks.append(
            CollapsibleSection("answers", "The answers in numbers", compose_table(view.answers))
        )
    return blocks


class ChartExportRequest(NamedTuple):
    """The id of the figure that is being exported, and the results from which to render it."""

    figure_id: str
    results: StudyResults


class BaseResultsTab(FormPage):
    """The base class of tabs that show results.

    An `InputError` from `compose_body` is displayed as the tab's empty state.

    Attributes:
        figures: The charts that the tab shows, by id.
    """

    def __init__(self, model: DashboardModel) -> None:
        super().__init__(model.study)
        self.model = model
        self.figures: dict[str, Plot] = {}
        self._serialized_plots: dict[str, tuple[Plot, str]] = {}
        self._cache: dict[Hashable, Any] = {}
        self._cached_results: StudyResults | None = None
        self._chart_export: ChartExportRequest | None = None

    @property
    def results(self) -> StudyResults:
        return self._chart_export.results if self._chart_export else self.model.results

    def compose_body(self) -> list[Block]:
        """Build the tab's blocks. Subclasses must implement it."""
        raise NotImplementedError

    def build_blocks(self) -> list[Block]:
        self.model.sync_with_state(self.study.state)
        self.figures = {}
        try:
            return self.compose_body()
        except InputError as error:
            return [Text(error.message, "note")]

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value for `key`, calling `compute` only once for each set of results.

        The cache is needed because every keystroke redraws the page.
        """
        if self._cached_results is not self.results:
            self._cache, self._cached_results = {}, self.results
        if key not in self._cache:
            self._cache[key] = compute()
        value: T = self._cache[key]
        return value

    def compose_charts(self, id: str, plots: Sequence[Plot | None]) -> list[Block]:
        return [
            self._create_and_register_figure(f"{id} {index}", plot)
            for index, plot in enumerate(plots)
            if plot
        ]

    def _create_and_register_figure(self, id: str, plot: Plot) -> Figure:
        """Store `plot` in `figures` under `id`, and return its block with SVG and PNG export
        buttons.
        """
        self.figures[id] = plot
        if id not in self._serialized_plots or self._serialized_plots[id][0] is not plot:
            self._serialized_plots[id] = plot, msgspec.json.encode(plot.to_json()).decode()
        save_buttons = [
            self.create_button(
                f"{id} {file_format}",
                file_format.upper(),
                partial(self._download_chart, id, file_format),
                name=f"Save “{plot.title}” as {file_format.upper()}",
            )
            for file_format in ("svg", "png")
        ]
        return Figure(id, self._serialized_plots[id][1], save_buttons)

    def _download_chart(self, figure_id: str, file_format: str) -> None:
        """Export the figure `figure_id` in `file_format`, rendered from the export results.

        The page is composed again, since the order of a chart's rows can also identify experts.
        """
        self._chart_export = ChartExportRequest(figure_id, self.model.get_results_for_export())
        self.figures = {}
        try:
            self.compose_body()
        finally:
            self._chart_export = None
        if figure_id not in self.figures:
            raise InputError("This chart has no anonymous form. Choose names under Files first.")
        self.model.host.save_chart(self.figures[figure_id], file_format)

    def _get_default_picker_option(self, options: list[str]) -> str:
        """Return the first target question in `options`, or else the first option."""
        questions = self.results.state.questions
        targets = (
            option for option in options if option in questions and not questions[option].is_seed
        )
        return next(targets, options[0])

    def _deanonymize_picker_option(self, option: str) -> str:
        """Return the question picker's `option` with its id as stored, before anonymization."""
        return self.results.get_stored_id(option)

    def compose_question_picker(
        self, options: Mapping[str, str]
    ) -> tuple[str, HorizontalContainer]:
        """Return the selected key of `options` and the picker's row.

        All tabs share the selection.
        """
        if not options:
            raise InputError("No question has a finished answer yet.")
        option_ids = list(options)
        stored_ids = {
            option_id: self._deanonymize_picker_option(option_id) for option_id in option_ids
        }
        matches = (
            option_id for option_id in option_ids if stored_ids[option_id] == self.model.question_id
        )
        selected_id = next(matches, None) or self._get_default_picker_option(option_ids)
        index = option_ids.index(selected_id)

        def select_option(option_id: str) -> None:
            self.model.question_id = stored_ids.get(option_id, option_id)

        controls: list[Block] = [
            self.create_menu("question", "Question", options, selected_id, select_option),
            self.create_button("back", "Back", partial(select_option, option_ids[index - 1])),
            self.create_button(
                "next", "Next", partial(select_option, option_ids[(index + 1) % len(option_ids)])
            ),
        ]
        return selected_id, HorizontalContainer("picker", controls)
