"""Reads and writes EXCALIBUR's pair of files: answers in a .dtt file and truths in a .rls file."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch, validate_row_count
from elicit_widgets.formatting import escape_unprintable, format_count, format_list
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import CLASSICAL_POOLING
from elicit_widgets.study.state.state import StudyState

_MISSING_VALUES = (-999.5, -999.6)
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
_HEADER = re.compile(r"NQ=\s*(\d{1,2})\s+QU=((?:\s*\d+(?:\.\d+)?)+)", re.I)
_SCALE = r"(?P<scale>uni|log)"
_TEXT = r"(?:\s(?P<text>.*))?"
_TRUTH = rf"\s+(?P<truth>{_NUMBER})\s+{_SCALE}{_TEXT}"
# Ids may contain spaces, digits and scale names, so try fixed columns first. Tabs can shift them.
_TRUTH_ROW_PATTERNS = [
    re.compile(start + _TRUTH, re.I)
    for start in (r"[ \d]{4}\d (?P<id>[^\t]{12,13}?[^\t]?)", r"\s*\d+\s+(?P<id>\S.{0,60}?)")
]
_ANSWER_ROW_PREFIXES = (
    r"(?P<number>[ \d]{4}\d) (?P<expert>[^\t]{8})[ \d]{4}\d (?P<id>[^\t]{13,14})",
    r"\s*(?P<number>\d+)\s+(?P<expert>\S.{0,60}?)\s+\d+\s+(?P<id>\S.{0,60}?)",
)


def find_paired_file(path: Path, suffix: str) -> Path | None:
    """Return the sibling of `path` with the same stem and `suffix`, ignoring case, or None."""
    name = (path.stem + suffix).lower()
    matches = sorted(other for other in path.parent.iterdir() if other.name.lower() == name)
    return next(
        (other for other in matches if other.stem == path.stem), matches[0] if matches else None
    )


def _read_lines_with_locations(batch: ImportBatch, path: Path) -> list[tuple[str, str]]:
    """Return each non-blank line of `path` as a (location, text) pair."""
    lines = re.split(r"\r\n|\r|\n", batch.read_and_decode_file(path))
    validate_row_count(len(lines), path.name)
    return [
        (f"{path.name}, line {line_number}", line.rstrip("\x1a").rstrip())
        for line_number, line in enumerate(lines, 1)
        if line.strip("\x1a\x00 \t")
    ]


def _match_line_or_raise(
    patterns: list[re.Pattern[str]], line: str, expected: str
) -> re.Match[str]:
    """Return the first full match of `patterns`, or raise an error that names `expected`."""
    for pattern in patterns:
        if len(line) < 5000 and (match := pattern.fullmatch(line)):
            return match
    raise InputError(f"Expected {expected}, but found {' '.join(line.split())[:90]!r}.")


def _parse_number_or_missing(text: str) -> float | None:
    value = float(text.replace(",", "."))
    return None if value in _MISSING_VALUES else value


def _disambiguate_id(identifier: str, occurrence: int) -> str:
    """Append `occurrence` to a repeated id. EXCALIBUR truncates ids, so they can collide."""
    return identifier if occurrence == 1 else f"{identifier} ({occurrence})"


def read_file_pair(batch: ImportBatch, answer_path: Path, truth_path: Path | None) -> None:
    """Read the .dtt file `answer_path` and the optional .rls file `truth_path` into `batch`."""
    batch.weights = CLASSICAL_POOLING
    lines = _read_lines_with_locations(batch, answer_path)
    header = _HEADER.search(lines[0][1]) if lines else None
    if not header or len(header[2].split()) != int(header[1]):
        raise InputError(
            f"{answer_path.name} does not start with EXCALIBUR's header (NQ= and QU=)."
        )
    batch.set_levels([float(level) / 100 for level in header[2].split()])
    _read_answers(batch, lines[1:], int(header[1]))
    if truth_path is None:
        batch.notes.append(f"{answer_path.name} has no truths: its .rls file is missing.")
    elif truth_lines := _read_lines_with_locations(batch, truth_path):
        _read_truths(batch, truth_lines)
    else:
        raise InputError(
            f"{truth_path.name} is empty. Restore it, or remove it to read {answer_path.name} "
            "with no truths."
        )


def _read_answers(batch: ImportBatch, lines: list[tuple[str, str]], level_count: int) -> None:
    row_suffix = rf"\s+{_SCALE}(?P<values>(?:\s+{_NUMBER}){{{level_count}}}){_TEXT}"
    patterns = [re.compile(prefix + row_suffix, re.I) for prefix in _ANSWER_ROW_PREFIXES]
    occurrences_by_label: dict[str, dict[int, int]] = {}
    answer_counts: Counter[tuple[str, str]] = Counter()
    renamed: dict[str, None] = {}
    for location, line in lines:
        with batch.collect_errors(location):
            row = _match_line_or_raise(
                patterns, line, f"an expert, a question, UNI or LOG and {level_count} numbers"
            )
            expert_number, label, item = (
                int(row["number"].split()[-1]),
                row["expert"].strip(),
                row["id"].strip(),
            )
            occurrences = occurrences_by_label.setdefault(label, {})
            expert_id = _disambiguate_id(
                label or str(expert_number),
                occurrences.setdefault(expert_number, len(occurrences) + 1),
            )
            answer_counts[expert_id, item] += 1
            question_id = _disambiguate_id(item, answer_counts[expert_id, item])
            renamed |= {
                new: None for new, old in ((expert_id, label), (question_id, item)) if new != old
            }
            scale = "log" if row["scale"].lower() == "log" else "linear"
            if question_id not in batch.questions:
                batch.questions[question_id] = Question(question_id, row["text"], scale=scale)
            if batch.questions[question_id].scale != scale:
                raise InputError(f"Question {question_id!r} is UNI on one line and LOG on another.")
            batch.add_answer(
                expert_id,
                question_id,
                [_parse_number_or_missing(text) for text in row["values"].split()],
            )
    if renamed:
        batch.notes.append(
            f"Repeated ids were numbered to keep them apart: {format_list(renamed)}."
        )


def _read_truths(batch: ImportBatch, lines: list[tuple[str, str]]) -> None:
    item_counts: Counter[str] = Counter()
    truth_only_ids = []
    for location, line in lines:
        with batch.collect_errors(location):
            row = _match_line_or_raise(
                _TRUTH_ROW_PATTERNS, line, "a number, a question, its truth and UNI or LOG"
            )
            item = row["id"].strip()
            item_counts[item] += 1
            question_id = _disambiguate_id(item, item_counts[item])
            scale = "log" if row["scale"].lower() == "log" else "linear"
            if question_id not in batch.questions:
                truth_only_ids.append(question_id)
            question = batch.questions.get(question_id) or Question(question_id, scale=scale)
            text = max((row["text"] or "").strip(), question.text, key=len)
            batch.questions[question_id] = replace(
                question, truth=_parse_number_or_missing(row["truth"]), text=text
            )
            if question.scale != scale:
                batch.notes.append(
                    f"The files differ on the scale of {question_id}. The .dtt's is used."
                )
    if truth_only_ids:
        batch.notes.append(
            f"Only the .rls file has these questions: {format_list(truth_only_ids)}."
        )


def _to_single_cp1252_line(text: str) -> str:
    """Return `text` as one printable line that Windows-1252 can encode."""
    return " ".join(escape_unprintable(text).split()).encode("cp1252", "replace").decode("cp1252")


def _shorten_ids(ids: list[str], width: int, notes: list[str]) -> dict[str, str]:
    """Map each of `ids` to a unique id of at most `width` characters.

    Ids that fit are unchanged. The others are truncated, and numbered where they collide.
    """
    short_ids = {
        long_id: long_id for long_id in ids if long_id == _to_single_cp1252_line(long_id)[:width]
    }
    used_ids = set(short_ids)
    for long_id in ids:
        if long_id not in short_ids:
            # Plain truncation would turn "Expert 10" into "Expert 1".
            stem = _to_single_cp1252_line(long_id).rstrip("0123456789")
            digits = _to_single_cp1252_line(long_id)[len(stem) :][-4:]
            suffixes = (digits, *(f"{digits}~{number}" for number in range(2, len(ids) + 2)))
            candidates = (
                stem[: max(0, width - len(suffix))].rstrip() + suffix[-width:]
                for suffix in suffixes
            )
            short_ids[long_id] = next(
                candidate for candidate in candidates if candidate not in used_ids
            )
            used_ids.add(short_ids[long_id])
    if changed := [f"{long_id} → {new}" for long_id, new in short_ids.items() if long_id != new]:
        notes.append(f"Ids were shortened for EXCALIBUR: {format_list(changed, len(changed))}.")
    return short_ids


def _format_number(value: float | None) -> str:
    """Format `value` in EXCALIBUR's six-digit style if exact, or else to fill its 13 columns."""
    value = _MISSING_VALUES[0] if value is None else value
    mantissa, exponent = f"{value: .5E}".split("E")
    if float(standard_text := f"{mantissa}E{int(exponent):+05}") == value:
        return standard_text
    return next(text for digits in range(12, 0, -1) if len(text := f"{value: 13.{digits}G}") == 13)


def serialize_file_pair(state: StudyState, notes: list[str]) -> tuple[bytes, bytes]:
    """Return the .dtt and .rls contents for `state`, and append any data loss to `notes`."""
    questions = [
        question
        for question in state.questions.values()
        if question.kind_definition.gives_percentiles
    ]
    if not state.experts or not questions or max(len(state.experts), len(questions)) > 9999:
        raise InputError("EXCALIBUR needs 1 to 9,999 experts, and as many percentile questions.")
    experts = _shorten_ids(list(state.experts), 8, notes)
    items = _shorten_ids([question.id for question in questions], 14, notes)
    texts = {question.id: _to_single_cp1252_line(question.text)[:173] for question in questions}
    if truncated_ids := [
        question.id for question in questions if texts[question.id] != question.text
    ]:
        notes.append(
            f"Text was cut to one line of 173 Western characters: {format_list(truncated_ids)}."
        )
    levels = "".join(f" {100 * level:3g}" for level in state.levels)
    answers, truths = [f"* CLASS ASCII OUTPUT FILE. NQ={len(state.levels):4}   QU={levels}"], []
    values: list[float | None] = []
    for expert_number, expert in enumerate(state.experts, 1):
        for item_number, question in enumerate(questions, 1):
            percentiles = state.get_valid_percentiles(expert, question.id) or (None,) * len(
                state.levels
            )
            values += [*percentiles, question.truth]
            item, scale = (
                f"{item_number:5} {items[question.id]:>14}",
                "LOG" if question.log else "UNI",
            )
            text = f" {texts[question.id]:>173} " if expert_number == 1 else ""
            numbers = " ".join(map(_format_number, percentiles))
            answers.append(f"{expert_number:5} {experts[expert]:>8}{item} {scale} {numbers}{text}")
            if expert_number == 1:
                truths.append(f"{item} {_format_number(question.truth)} {scale}{text}")
    if any(value in _MISSING_VALUES for value in values):
        raise InputError("EXCALIBUR would take the study's value of -999.5 or -999.6 for a gap.")
    if rounded_count := sum(
        value is not None and float(_format_number(value)) != value for value in values
    ):
        notes.append(
            f"{format_count(rounded_count, 'number')} had to be rounded to fit EXCALIBUR's columns."
        )
    answer_data, truth_data = (
        ("\r\n".join(lines) + "\r\n").encode("cp1252") for lines in (answers, truths)
    )
    return answer_data, truth_data
