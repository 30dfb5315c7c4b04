"""Exports the offline questionnaire or workbook that is sent to a remote expert."""

from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.formats.workbook_metadata import get_stable_study_id
from elicit_widgets.formats.writing import write_files_atomically
from elicit_widgets.interview.group_table import build_group_table_layout
from elicit_widgets.interview.shared_answers import SharedAnswersView
from elicit_widgets.question_views import create_answer_form
from elicit_widgets.question_views.percentiles.form import build_percentile_control_spec
from elicit_widgets.report.html_pages import STATIC_DIRECTORY, render_template
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.ui.markdown import (
    MarkdownAssetStore,
    build_background_blocks,
    build_briefing_blocks,
)
lazy from elicit_widgets.report.expert_workbook import render_expert_workbook


def _build_browser_storage_key(state: StudyState, question: Question) -> str:
    """Return the browser storage key for `question`, which survives rewording and renaming."""
    versions = state.versions[question.id]
    first = next(version for version in versions if version.factor == 1)
    key = f"{first.question.id} {first.question.fingerprint(state.levels)}"
    return key if first is versions[0] else f"{key} {first.since}"


def _serialize_question(
    state: StudyState, question: Question, expert: str | None, assets: MarkdownAssetStore
) -> dict[str, Any]:
    form = create_answer_form(state, question, expert)
    history = state.answers.get((expert or "", question.id), [])
    feedback_data = None
    if feedback := SharedAnswersView.from_form(form):
        assets.update(feedback.assets)
        parts = {"plot": feedback.plot.to_json(), "blocks": feedback.blocks}
        feedback_data = msgspec.json.decode(msgspec.json.encode(parts))
    return {
        "group": feedback_data,
        "id": question.id,
        "text": question.wording,
        "about": [part for part in (question.section, question.text and question.title) if part],
        "context": msgspec.to_builtins(build_background_blocks(state, question, assets)),
        "fingerprint": question.fingerprint(state.levels),
        "specs": form.build_control_spec_variants(),
        "slot": _build_browser_storage_key(state, question),
        "earlier": msgspec.to_builtins(
            form.build_form_content(state.get_latest_answer(expert or "", question.id))
        ),
        "revision": len(history),
    }


def _serialize_group_tables(state: StudyState, question_ids: list[str]) -> list[dict[str, Any]]:
    structure = state.structure
    return [
        msgspec.to_builtins(layout)
        for group in state.groups.values()
        if (layout := build_group_table_layout(structure, group, question_ids)).rows
    ]


def render_questionnaire(study: Study, expert: str | None = None) -> bytes:
    """Return the offline questionnaire for `expert`, or for anyone, as one HTML file."""
    state = study.get_current_state()
    questions = state.require_unlocked_questions(expert)
    practice = Question("practice", unit="books", bounds=(0, None))
    needs_practice = any(question.kind_definition.takes_percentiles for question in questions)
    assets = MarkdownAssetStore(state.images)
    consent = state.consent and {
        "text": state.consent,
        "key": assets.create_rich_text_block(state.consent).key,
    }
    data = {
        "study": get_stable_study_id(study),
        "title": study.title,
        "expert": expert or "",
        "round": state.round,
        "revision": state.revision,
        "briefing": msgspec.to_builtins(build_briefing_blocks(state, assets)),
        "consent": consent or None,
        "practice": build_percentile_control_spec(practice, state.levels)
        if needs_practice
        else None,
        "questions": [
            _serialize_question(state, question, expert, assets) for question in questions
        ],
        "tables": _serialize_group_tables(state, [question.id for question in questions]),
        "assets": assets,
    }
    script, style = (
        (STATIC_DIRECTORY / f"pack.{kind}").read_text("utf-8") for kind in ("js", "css")
    )
    return render_template("questionnaire.html", pack=data, script=script, style=style).encode()


@with_argument_validation
def pack(study: Study, path: str | PathLike[str], *, expert: str | None = None) -> None:
    """Write an offline questionnaire (.html) or a workbook (.xlsx). Neither contains truths.

    Use `merge` to import the file that the expert returns.

    Args:
        study: The study whose questions are exported.
        path: An .html or .xlsx file.
        expert: The recipient's id. The questionnaire is prefilled with their answers, or asks for a
            name if this is None. A workbook requires an expert.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?", unit="m")
        >>> ew.pack(study, "questions.html")
        >>> _ = study.add_expert("E1")
        >>> ew.pack(study, "E1.xlsx", expert="E1")
    """
    target = Path(path).expanduser()
    if target.suffix.lower() in (".html", ".htm"):
        data = render_questionnaire(study, expert)
    elif target.suffix.lower() == ".xlsx" and expert is not None:
        data = render_expert_workbook(study, expert)
    else:
        raise InputError(
            f"{target.name}: pack writes a questionnaire (.html), or an Excel workbook (.xlsx) "
            "for a named expert."
        )
    write_files_atomically({target: data}, study, overwrite=False)
