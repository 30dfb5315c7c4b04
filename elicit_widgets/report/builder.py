"""Builds the report's content: the summary, background, method, results and appendix."""

from datetime import date

from elicit_widgets.analysis.fitting.question_result import QuestionResult
from elicit_widgets.formatting import (
    append_unit,
    format_count,
    format_list,
    format_percentiles,
    format_quantity,
)
from elicit_widgets.question_views import PRESENTERS, get_presenter
from elicit_widgets.question_views.joint import views
from elicit_widgets.question_views.presenter import PanelResultsView, PlotOptions
from elicit_widgets.question_views.summary import StudyResultsSummary
from elicit_widgets.report import appendix
from elicit_widgets.report.content import (
    ChartGroup,
    DataTable,
    Heading,
    MarkdownText,
    Paragraph,
    ReportPart,
    remove_empty_parts,
)
from elicit_widgets.report.method import build_method_paragraphs
from elicit_widgets.results.fit_plots import format_mean_and_std, plot_candidate_fits
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import find_median_index
from elicit_widgets.study.operations.releases import get_consensus_minutes
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.results import ResultDistributionChoice

_HALF_LINE_CHARACTERS = 56


def _build_summary_section(results: StudyResults) -> list[ReportPart]:
    summary = StudyResultsSummary(results)
    return [
        Heading(1, "Summary"),
        MarkdownText(results.state.summary),
        *map(Paragraph, summary.paragraphs),
        ChartGroup(summary.plots),
        *map(DataTable, summary.tables),
    ]


def _build_background_section(results: StudyResults, reported: list[Question]) -> list[ReportPart]:
    state = results.state
    used_sections = {question.section for question in reported}
    texts = [("Briefing", state.briefing), ("Background", state.background)]
    texts += [(name, text) for name, text in state.sections.items() if name in used_sections]
    parts: list[ReportPart] = [Heading(1, "What the experts were told")]
    for heading, text in texts:
        parts += [Heading(2, heading), MarkdownText(text)]
    return parts


def _panel_view_to_report_parts(view: PanelResultsView) -> list[ReportPart]:
    rows, paragraph = DataTable(view.table), Paragraph(" ".join(view.sentences))
    is_narrow = max((len("  ".join(row)) for row in view.table), default=0) <= _HALF_LINE_CHARACTERS
    if len(view.plots) == 1 and is_narrow:
        return [paragraph, ChartGroup(view.plots, rows)]
    return [paragraph, ChartGroup(view.plots), rows]


def _describe_question_result(results: StudyResults, outcome: QuestionResult) -> str:
    question, levels = outcome.question, results.state.levels
    values = [
        append_unit(value, question.unit)
        for value in format_percentiles(outcome.percentiles, question.limits)
    ]
    text = (
        f"The middle value is {values[find_median_index(levels)]}, with a "
        f"{levels[-1] - levels[0]:.0%} range from {values[0]} to {values[-1]}."
    )
    if outcome.choice == ResultDistributionChoice():
        return text  # the panel view below states whether the pool is recalibrated
    text += f" Chosen as the result: {outcome.source_title.lower()}"
    if fit := outcome.fit:
        text += f", as {fit.formula}, "
        text += f"with a largest error in cumulative probability of {100 * fit.misfit:.1f} "
        text += "percentage points"
    mean, deviation = format_mean_and_std(outcome.distribution)
    text += f". Its mean is {mean}, and its standard deviation {deviation}."
    recalibration = (
        outcome.recalibration_comparison.describe() if outcome.recalibration_comparison else ""
    )
    return " ".join(filter(None, [text, outcome.family_fallback_note, recalibration]))


def _build_rationale_parts(results: StudyResults, question: Question) -> list[ReportPart]:
    """Return the consensus, minutes and rationales for `question`, as report parts."""
    parts: list[ReportPart] = []
    if consensus := results.state.get_valid_consensus(question.id):
        values = format_list(
            (format_quantity(value, question.unit) for value in consensus.value), 11
        )
        # Minutes that were typed on the projector are released without a check for names.
        minutes = results.redact_prose(
            results.get_visible_text(get_consensus_minutes(results.state, question.id)) or ""
        )
        parts.append(Paragraph(f"The group agreed on the percentiles {values}. {minutes}".strip()))
    parts.append(DataTable(results.build_rationale_table(question.id)))
    if results.anonymous and (unreleased_count := results.count_unreleased_rationales(question.id)):
        parts.append(
            Paragraph(
                f"Not released for publication: {format_count(unreleased_count, 'rationale')}.",
                True,
            )
        )
    return parts


def _build_question_section(
    results: StudyResults, question: Question, level: int, is_answered: bool
) -> list[ReportPart]:
    question_id, outcome = question.id, results.result_by_id.get(question.id)
    structure = results.structure
    heading = (
        question.caption if question.title else f"{question_id}: {question.text}".removesuffix(": ")
    )
    wording = question.text if question.title else ""
    if structure.is_grid_cell(question_id):
        heading, wording = question.text, ""
    parts: list[ReportPart] = [
        Heading(
            level,
            structure.append_parent_condition(
                structure.find_group_of_question(question_id), heading
            ),
        ),
        Paragraph(question.section, is_aside=True),
        Paragraph(wording),
        MarkdownText(question.background),
        Paragraph(_describe_question_result(results, outcome) if outcome else ""),
    ]
    if is_answered:
        parts += _panel_view_to_report_parts(
            get_presenter(question).build_panel_view(results, question, PlotOptions())
        )
    if outcome and outcome.fit:
        parts.append(ChartGroup(plot_candidate_fits(outcome, outcome.fit, alternative_count=0)))
    return [
        *parts,
        MarkdownText(results.state.comments.get(question_id, "")),
        *_build_rationale_parts(results, question),
    ]


def _build_question_sections(results: StudyResults, questions: list[Question]) -> list[ReportPart]:
    ranks = {
        name: rank
        for presenter in PRESENTERS.values()
        for name, rank in presenter.heading_ranks.items()
    }
    answered = {question.id for question in results.list_answered_questions()}
    parts: list[ReportPart] = []
    for heading in sorted(ranks, key=ranks.__getitem__):
        parts.append(Heading(2, heading))
        for question in questions:
            if get_presenter(question).get_report_heading(question) == heading:
                parts += _build_question_section(results, question, 3, question.id in answered)
    return parts


def _build_groups_and_totals_section(results: StudyResults) -> list[ReportPart]:
    """Return the section on groups and derived quantities, if the study has any."""
    if not (subjects := views.list_multi_question_views(results)):
        return []
    parts: list[ReportPart] = [
        Heading(2, "Groups and totals"),
        Paragraph(" ".join(results.joint.notes)),
    ]
    for subject in subjects:
        parts += [
            Heading(3, f"{subject.kind}: {subject.title}"),
            *_panel_view_to_report_parts(subject.build_view()),
        ]
    return parts


def build_report_parts(results: StudyResults) -> list[ReportPart]:
    """Return all parts of the report on `results`, in order."""
    reported = results.list_reported_questions()
    # With no targets, the seeds are all that there is to show.
    main_questions = [question for question in reported if not question.is_seed] or reported
    subtitle = f"Expert elicitation report, {date.today().isoformat()}"
    if results.round < results.state.round:
        subtitle += f". Round {results.round} of {results.state.round}, and not the final results."
    return remove_empty_parts(
        [
            Paragraph(subtitle, is_aside=True),
            *_build_summary_section(results),
            *_build_background_section(results, reported),
            Heading(1, "Method"),
            *map(Paragraph, build_method_paragraphs(results)),
            Heading(1, "Results"),
            *_build_groups_and_totals_section(results),
            *_build_question_sections(results, main_questions),
            Heading(1, "Appendix", new_page=True),
            *appendix.build_validation_sections(results),
            *_build_question_sections(
                results, [question for question in reported if question not in main_questions]
            ),
            *appendix.build_closing_sections(results),
        ]
    )
