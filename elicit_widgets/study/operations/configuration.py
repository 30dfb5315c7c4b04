"""Study operations that change the study's settings, levels and metadata."""

from collections.abc import Mapping, Sequence

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formatting import format_list
from elicit_widgets.study import events
from elicit_widgets.study.content_limits import validate_content_size
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.settings import Alpha, AnalysisSettings, Overshoot, Weights
from elicit_widgets.study.values import parse_levels, parse_text

QUESTION_ORDERS = ("seeds-first", "mixed", "listed")
FEEDBACK_MODES = ("at-end", "after-each", "never")


def configure(
    study: StudyLike,
    *,
    title: str | None = None,
    order: str | None = None,
    feedback: str | None = None,
    briefing: str | None = None,
    background: str | None = None,
    consent: str | None = None,
    summary: str | None = None,
    weights: Weights | None = None,
    alpha: Alpha | None = None,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    user_weights: Mapping[str, float] | None = None,
    method: str | None = None,
    show_corrected: bool | None = None,
) -> None:
    """Change and store the study's settings, which are the defaults of every analysis.

    An argument that is None leaves its setting unchanged.

    Args:
        title: The title of the interview and the report.
        order: The question order: "seeds-first", "mixed" or "listed".
        feedback: When truths are revealed: "at-end", "after-each" or "never".
        briefing: Markdown that each expert reads before the first question.
        background: Markdown on the subject, which is available on every question.
        consent: Markdown that each expert must agree to, again if it changes. "" disables it.
        summary: Your summary in Markdown, with which the report opens.
        weights: "predictive", "global", "item", "equal", "score", "quantiles" or "user", or a
            mapping from expert to weight, which also becomes `user_weights`. "auto" restores
            the default: equal weights below five seeds, and the predictive pool from five.
        alpha: The calibration score below which global and item weights are 0, or "optimal".
            Without `weights`, it changes predictive weights to global ones.
        overshoot: The extension of the intrinsic range on each side, as a fraction of its
            width. "auto" is 0.1, after quartiles are extended to a 5th and a 95th percentile.
        power: The calibration power, above 0 and up to 1.
        user_weights: The weights for "user". They are kept while other weights are selected.
        method: The correction: "predictive", "normal", "binormal" or "multiparameter".
        show_corrected: Whether the dashboard and the report show corrected answers and pools
            beside the stated ones.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.configure(weights="item", alpha="optimal")
        >>> study.settings.weights
        'item'
    """
    if order is not None:
        validate_choice("order", order, QUESTION_ORDERS)
    if feedback is not None:
        validate_choice("feedback", feedback, FEEDBACK_MODES)
    raw_texts = {
        "title": title,
        "briefing": briefing,
        "background": background,
        "consent": consent,
    }
    raw_texts["summary"] = summary
    texts = {name: parse_text(text, name) for name, text in raw_texts.items() if text is not None}
    with study.journal.transaction() as state:
        settings = state.settings.with_changes(
            weights=weights,
            alpha=alpha,
            overshoot=overshoot,
            power=power,
            user_weights=user_weights,
            method=method,
            show_corrected=show_corrected,
        )
        _validate_user_weights(study, settings)
        requested = {**texts, "order": order, "feedback": feedback, "settings": settings}
        changes = {
            field: new
            for field, new in requested.items()
            if new not in (None, getattr(state, field))
        }
        if changes:
            study.journal.append_event(events.StudyConfigured(**changes))  # type: ignore[arg-type]
            validate_content_size(state, texts.values())


def _validate_user_weights(study: StudyLike, settings: AnalysisSettings) -> None:
    if unknown := set(settings.user_weights) - set(study.journal.state.experts):
        raise InputError(f"The weights name unknown experts: {format_list(sorted(unknown))}.")
    is_changed = settings.weights_argument != study.journal.state.settings.weights_argument
    if is_changed and settings.weights == "user" and not any(settings.user_weights.values()):
        raise InputError("User weights need an expert with a weight above 0.")


def set_levels(study: StudyLike, levels: Sequence[float]) -> None:
    """Change the percentile levels of a study that has no answers yet.

    Args:
        levels: 3 to 11 increasing probabilities on both sides of 0.5.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.set_levels((0.25, 0.5, 0.75))
        >>> study.levels
        (0.25, 0.5, 0.75)
    """
    with study.journal.transaction() as state:
        if state.answers or state.consensus:
            raise InputError("The levels cannot change once there are answers.")
        study.journal.append_event(events.StudyConfigured(levels=parse_levels(levels)))


def record_source_files_digest(study: StudyLike, digest: str) -> None:
    """Store the `digest` of the files that this study was created from."""
    study.journal.append_event(events.StudyConfigured(source=digest))


def record_purpose(study: StudyLike, purpose: str) -> None:
    """Mark this study as other than a real study. `purpose` is "class", "training" or "trial"."""
    study.journal.append_event(events.StudyConfigured(purpose=purpose))


def set_presentation_mode(study: StudyLike, is_presenting: bool) -> None:
    """Switch the dashboard's presentation (projector) mode on or off."""
    study.journal.append_event(events.PresentationModeToggled(is_presenting))


def record_questionnaire_exported(study: StudyLike) -> None:
    """Record that the dashboard has exported a questionnaire or a workbook."""
    if not study.journal.get_current_state().has_sent_files:
        study.journal.append_event(events.QuestionnaireExported())
