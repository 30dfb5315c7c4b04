"""The Summary tab, which shows the pooled results and how reliable they are."""

from functools import partial

from elicit_widgets.dashboard.tabs.base import BaseResultsTab, compose_table
from elicit_widgets.errors import InputError
from elicit_widgets.question_views.summary import StudyResultsSummary
from elicit_widgets.ui.blocks import Block, StyledContainer, Text


class StudySummaryTab(BaseResultsTab):
    """Shows the targets' results and warnings, and edits the summary that opens the report."""

    def compose_body(self) -> list[Block]:
        results, state = self.results, self.study.state
        if not self.get_or_compute("answered", results.list_reported_questions):
            raise InputError("No question has a finished answer yet.")
        summary = self.get_or_compute("summary", partial(StudyResultsSummary, results))
        tables = [block for rows in summary.tables for block in compose_table(rows)]
        if not tables:
            tables = [Text("Every answered question is a seed. Their results are under Questions.")]
        summary_field = self.create_markdown_field(
            "summary",
            "Your own summary, which opens the report",
            state.summary,
            lambda text: self.study.configure(summary=text),
            hint="Markdown",
        )
        return [
            *(Text(paragraph, "note") for paragraph in summary.paragraphs),
            StyledContainer(
                "results",
                "results",
                [
                    *self.compose_charts("targets", summary.plots[:1]),
                    *tables,
                    *self.compose_charts("more", summary.plots[1:]),
                ],
            ),
            *(
                Text(warning, "warning")
                for warning in self.get_or_compute("warnings", results.list_warnings)
            ),
            summary_field,
        ]
