"""Resolves the question and expert names in a file to the ids in a study."""

import difflib
import heapq
import re
from pathlib import PurePath

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formats.import_choices import ImportOptions, PromptPriority, format_keyword
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.lineage import (
    QuestionVersion,
    VersionMatch,
    find_newest_preferred_version,
)
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import (
    parse_id,
    remove_case_accents_and_spaces,
    remove_case_and_accents,
)

NEW_QUESTION, SKIP_QUESTION = "\tnew", "\tleave out"  # no id starts with a tab
_MAX_PROMPTS = 200
_MAX_SUGGESTIONS = 3
_UNIT_SUFFIX = re.compile(r"\s*[(\[]([^\s\d()\[\]][^\s()\[\]]{0,11})[)\]]$")
_NON_UNIT_LABELS = {
    "low", "lower", "lowest", "high", "higher", "highest", "upper", "min", "minimum", "max",
    "maximum", "best", "mid", "middle", "median", "estimate", "p5", "p50", "p95", "required",
}  # fmt: skip


def _normalize_text(text: str) -> str:
    return remove_case_accents_and_spaces(text).strip(".,;:?")


def extract_heading_unit(heading: str) -> str:
    """Return the unit in `heading`, such as "ft" in "Depth (ft)" or "p5 [ft]", or ""."""
    match = _UNIT_SUFFIX.search(heading)
    return match[1] if match and match[1].lower() not in _NON_UNIT_LABELS else ""


def find_question_id_by_text(state: StudyState, heading: str) -> str:
    """Return the id of the only question that matches `heading`, or "".

    The normalized text, short title and id of every version are compared.
    """
    for normalized in filter(
        None, (_normalize_text(heading), _normalize_text(_UNIT_SUFFIX.sub("", heading)))
    ):
        matches = {
            question_id
            for question_id in state.questions
            for _, question, factor in state.versions[question_id]
            if factor is not None
            if normalized in map(_normalize_text, (question.text, question.title, question.id))
        }
        if len(matches) == 1:
            return matches.pop()
    return ""


def is_known_question(state: StudyState, heading: str) -> bool:
    """Return whether `heading` is the id, short title or text of a question in `state`."""
    return heading in state.questions or bool(find_question_id_by_text(state, heading))


def _has_different_text(versions: list[VersionMatch], text: str) -> bool:
    """Return whether `text` matches none of `versions`. A prefix matches, as formats truncate."""
    questions = [version.question for _, version in versions]
    study_texts = [
        _normalize_text(label)
        for candidate in questions
        for label in (candidate.text, candidate.title, candidate.id)
    ]
    file_text = _normalize_text(text)
    return any(candidate.text for candidate in questions) and not any(
        candidate.startswith(file_text) for candidate in study_texts
    )


def resolve_question_id(
    state: StudyState,
    heading: str,
    text: str,
    options: ImportOptions,
    is_new_by_default: bool = False,
) -> str:
    """Return the current or former id of the question that `heading` refers to.

    Args:
        text: The question's text in the file, if any, since two studies can both have a Q1.
        is_new_by_default: Whether the caller adds the question if it is unresolved.

    Returns:
        A question id, `NEW_QUESTION`, `SKIP_QUESTION`, or "" if it is unresolved.
    """
    if mapped_id := options.consume_keyword("questions", heading):
        return state.require_question(mapped_id).id
    versions = state.find_question_versions(heading)
    if versions and not _has_different_text(versions, text):
        return heading
    matched_id = find_question_id_by_text(state, text or heading)
    default = matched_id or (SKIP_QUESTION if versions else "")
    if not state.questions or len(options.prompts) > _MAX_PROMPTS:
        return default
    is_added = is_new_by_default and not default
    unmatched_label = "A new question" if is_added else "Choose…"
    labels = {"": f"{matched_id}, which reads the same" if matched_id else unmatched_label}
    labels |= {
        question_id: f"{question_id}: {question.wording}"[:80]
        for question_id, question in state.questions.items()
    }
    labels |= {} if versions or is_added else {NEW_QUESTION: "A new question"}
    labels[SKIP_QUESTION] = "None: leave it out"
    priority: PromptPriority = "optional" if matched_id or is_added else "advised"
    message = f"Which question is {heading!r}?" + (f" It reads: {text[:200]}" if text else "")
    title = "Match the file's questions to the study's"
    return (
        options.prompt_selection(
            "question", (heading, text), message, labels, priority, heading=title
        )
        or default
    )


def _was_unit_changed_after_import(state: StudyState, question_id: str) -> bool:
    """Return whether the unit changed after an import, so later files may use the old unit."""
    converted = [
        version for version in state.versions[question_id] if version.factor not in (None, 1)
    ]
    if not converted:
        return False
    conversion_time = state.events[
        next(
            version.since
            for version in state.versions[question_id]
            if version.since > converted[-1].since
        )
    ].time
    answers = (
        answer
        for expert in state.experts
        for answer in state.answers.get((expert, question_id), ())
    )
    return any(answer.source and answer.time < conversion_time for answer in answers)


def map_units_to_versions(state: StudyState, question_id: str) -> dict[str, QuestionVersion]:
    """Return the newest convertible version of `question_id` by unit, with "none" for no unit."""
    return {
        version.question.unit or "none": version
        for version in state.versions[question_id]
        if version.factor is not None
    }


def list_most_similar_question_ids(state: StudyState, file_question: Question) -> list[str]:
    """Return up to `_MAX_SUGGESTIONS` question ids, by the words shared with `file_question`."""

    def collect_words(question: Question) -> set[str]:
        text = f"{question.id} {question.title} {question.text}"
        return set(re.findall(r"\w+", text.casefold()))

    words = collect_words(file_question)
    return heapq.nlargest(
        _MAX_SUGGESTIONS,
        state.questions,
        key=lambda question_id: len(words & collect_words(state.questions[question_id])),
    )


def resolve_version_by_unit(
    state: StudyState,
    match: VersionMatch,
    file_question: Question,
    file_name: str,
    options: ImportOptions,
) -> VersionMatch | None:
    """Return the question version in the unit that `file_question` uses, or None if unknown."""
    question_id, version = match
    if file_question.unit == version.question.unit or version.factor is None:
        return match
    if not file_question.unit and not _was_unit_changed_after_import(state, question_id):
        return match
    versions_by_unit = map_units_to_versions(state, question_id)
    labels = {"": "Not known: leave it out"} | {
        unit: candidate.question.unit or "No unit" for unit, candidate in versions_by_unit.items()
    }
    message = f"Which unit is {file_question.id} in, in {file_name}?"
    message += f" It says {file_question.unit}." if file_question.unit else ""
    override = options.consume_keyword("units", file_question.id)
    if override:
        validate_choice(f"The unit of {file_question.id}", override, list(labels)[1:])
    key_parts = file_question.id, file_question.unit or file_name
    selected = options.prompt_selection("unit", key_parts, message, labels, override=override)
    return (question_id, versions_by_unit[selected]) if selected else None


def find_closest_question_version(
    state: StudyState, question_id: str, file_question: Question
) -> VersionMatch | None:
    """Return the version of `question_id` that best matches the definition in `file_question`."""

    def get_definition(question: Question) -> object:
        return question.kind_definition.get_answer_schema(question, state.levels)

    return find_newest_preferred_version(
        state.find_question_versions(question_id),
        lambda version: get_definition(version.question) == get_definition(file_question),
        lambda version: version.question.unit == file_question.unit != "",
        lambda version: version.question.text == file_question.text != "",
    )


def find_version_by_fingerprint(
    state: StudyState, question_id: str, fingerprint: str, revision: int
) -> VersionMatch | None:
    """Return the version with `fingerprint` that a file exported at `revision` contained."""
    versions = state.find_question_versions(question_id)
    matches = [
        candidate
        for candidate in versions
        if candidate[1].question.fingerprint(state.levels) == fingerprint
    ]
    return find_newest_preferred_version(matches, lambda version: version.since < revision)


def find_similar_names(name: str, candidates: list[str]) -> list[str]:
    """Return the `candidates` that are near-misspellings of `name` or share a word with it.

    Digits must match exactly, so "E1" is not similar to "E2".
    """

    def tokenize(text: str) -> set[str]:
        return set(re.findall(r"[^\W\d_]{3,}", remove_case_and_accents(text.partition("@")[0])))

    digits, spelling = re.findall(r"\d+", name), remove_case_accents_and_spaces(name)
    return [
        candidate
        for candidate in candidates[:_MAX_PROMPTS]
        if re.findall(r"\d+", candidate) == digits
        if tokenize(name) & tokenize(candidate)
        or difflib.SequenceMatcher(
            None, spelling, remove_case_accents_and_spaces(candidate)
        ).ratio()
        > 0.8
    ]


def resolve_expert_id(
    state: StudyState, name: str, candidates: list[str], options: ImportOptions
) -> str:
    """Return the current expert id for `name`.

    An unknown name is a new expert, unless an argument or a prompt selection maps it.

    Args:
        candidates: The experts for whom `name` might be another name.
    """
    if mapped_id := options.consume_keyword("experts", name):
        if mapped_id in ("ignore", "truth", "anonymous"):
            raise InputError(f"experts= can map {name!r} to {mapped_id!r} only in a table.")
        return parse_id(mapped_id, "an expert")
    current_id = state.resolve_expert_id(name)
    if current_id in state.experts:
        return current_id
    if previous_selection := options.get_selection("expert", (name,)):
        candidates = list(dict.fromkeys([*candidates, previous_selection]))
    elif not candidates or len(options.prompts) > _MAX_PROMPTS:
        return name
    similar = find_similar_names(name, candidates)
    labels = {"": "A new expert"} | {
        candidate: f"The same as {candidate}" for candidate in (*similar, *candidates)
    }
    priority: PromptPriority = "advised" if similar else "optional"
    selected = options.prompt_selection(
        "expert",
        (name,),
        f"Who is {name!r}?",
        labels,
        priority,
        heading="Names that are new to the study",
    )
    return state.resolve_expert_id(selected) if selected else name


def resolve_numbered_respondent(
    state: StudyState, number: str, answers: list[Answer], file_name: str
) -> str:
    """Return the expert id for the anonymous respondent `number` in `file_name`.

    Each form numbers its respondents from 1, so the same number in another form is someone else.
    """
    candidates = [
        expert for expert in state.experts if expert == number or expert.startswith(f"{number} (")
    ]
    values = [answer.value for answer in answers if answer.value is not None]
    for expert in candidates:
        stored = (
            answer
            for question_id in state.questions
            for answer in state.answers.get((expert, question_id), ())
        )
        imported = [answer for answer in stored if answer.source]
        if not imported or any(
            answer.source == file_name or answer.value in values for answer in imported
        ):
            return expert
    return f"{number} ({PurePath(file_name).stem})" if candidates else number


def resolve_returned_file_author(
    state: StudyState, name: str, revision: int | None, file_name: str, options: ImportOptions
) -> str:
    """Return the id of the expert who answered a file exported for `name`.

    The file may have been forwarded to another expert.
    """
    current_id = state.resolve_expert_id(name, revision)
    if current_id not in state.experts or name in (options.experts or {}):
        return resolve_expert_id(state, name, list(state.experts), options)
    if options.consume_keyword("expert") not in (None, current_id):
        raise InputError(
            f"{file_name} holds the answers of {current_id}, not {options.expert}.",
            f"If it was passed on: {format_keyword('experts', {name: options.expert or ''})}",
        )
    labels = {"": current_id} | {
        expert_id: expert_id for expert_id in state.experts if expert_id != current_id
    }
    message, heading = (
        f"Whose answers are in {file_name}?",
        "If a file was passed on to someone else",
    )
    return (
        options.prompt_selection(
            "author", (file_name, name), message, labels, "optional", heading=heading
        )
        or current_id
    )


def resolve_table_author(
    state: StudyState | None, sheet_name: str, file_stem: str, options: ImportOptions
) -> str:
    """Return the expert id for a table without an expert column, or raise `InputError`."""
    names = dict.fromkeys([*(state.experts if state else ()), file_stem])
    labels = {"": "Choose…"} | {name: name for name in names}
    message = f"Whose answers are in {sheet_name}?"
    if selected := options.prompt_selection(
        "author", (sheet_name,), message, labels, "required", options.consume_keyword("expert")
    ):
        return selected
    raise InputError(
        f"{sheet_name}: no column names the expert.",
        f"Say whose answers they are, as in {format_keyword('expert', file_stem)}.",
    )
