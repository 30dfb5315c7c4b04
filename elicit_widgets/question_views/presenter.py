"""The interface that the facilitator's pages and documents require from every question kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from elicit_widgets.formatting import Table
from elicit_widgets.question_views.answer_form import AnswerForm
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.plot import Plot


class PlotOptions(NamedTuple):
    """The facilitator's options for a question's plots. A `log` of None is an automatic scale."""

    log: bool | None = None
    each_expert: bool = False
    by_tag: bool = False


@dataclass(frozen=True)
class PanelResultsView:
    """The plots, table and text that display the panel's results for one question or group.

    Attributes:
        build_extra_plots: Builds the plots that only the dashboard shows.
        answers: A table of the experts' answers as entered.
        is_log: Whether the plots use a log scale. None if `PlotOptions` have no effect.
    """

    plots: list[Plot]
    table: Table
    heading: str = ""
    sentences: list[str] = field(default_factory=list)
    build_extra_plots: Callable[[], Sequence[Plot]] = tuple
    answers: Table = field(default_factory=list)
    is_log: bool | None = None


@dataclass(frozen=True)
class AnswerWorksheet:
    """A sheet of the workbook that an expert fills in. The last column holds the rationale.

    Attributes:
        input_columns: The indices of the columns in which the expert enters numbers.
        limits: The minimum and maximum input for each row below the header.
        hidden_columns: The headers of the columns that only the merge needs.
        instructions: Lines to add to the workbook's first sheet.
    """

    title: str
    rows: list[list[Any]]
    input_columns: range
    limits: list[tuple[float, float]]
    hidden_columns: tuple[str, ...] = ()
    instructions: list[str] = field(default_factory=list)


class QuestionKindPresenter(ABC):
    """The base class that supplies one question kind's content to each page and document.

    A presenter is stateless. `PRESENTERS` holds the single instance for each kind.

    Attributes:
        kind: The kind's key in `study.kinds.KINDS`.
        title, description: The text shown when choosing the kind of a new question.
        form_class: The `AnswerForm` subclass that asks questions of this kind.
        fields, advanced_fields: The question editor's visible and collapsed columns.
        field_specs: The editor's description of each column of the kind's own fields. A column
            that several kinds share is described by only one of them.
        hints: Replacements for the default hints of the editor's columns.
        heading_ranks: The report's headings for this kind, each with its sort rank.
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    form_class: ClassVar[type[AnswerForm]]
    fields: ClassVar[tuple[str, ...]]
    advanced_fields: ClassVar[tuple[str, ...]]
    field_specs: ClassVar[dict[str, EditorFieldDefinition]] = {}
    hints: ClassVar[dict[str, str]] = {}
    heading_ranks: ClassVar[dict[str, int]]

    def get_report_heading(self, question: Question) -> str:
        """Return the report heading under which `question` is listed."""
        return next(iter(self.heading_ranks))

    def get_role_or_kind_label(self, question: Question) -> str:
        """Return a one-word label for `question` in a question list, such as "seed"."""
        return self.kind

    def list_kind_specific_details(self, question: Question) -> list[str]:
        """Return short phrases that describe the kind-specific fields of `question`."""
        return []

    @abstractmethod
    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        """Return the report's paragraphs on how answers of this kind were analyzed."""

    @abstractmethod
    def list_references(self, results: StudyResults) -> list[str]:
        """Return the references that the report cites for this kind's analysis method."""

    @abstractmethod
    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        """Build the view of the panel's answers to `question`, which must have at least one."""

    @abstractmethod
    def build_result_tables(
        self, results: StudyResults, questions: list[Question]
    ) -> dict[str, pd.DataFrame]:
        """Build the results workbook's sheets, by title, for this kind's answered `questions`."""

    @abstractmethod
    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        """Build this kind's sheet for the workbook of `expert`.

        The sheet is prefilled with `initial_answers`, which are keyed by question id.
        """
