"""Proposes a role for each heading from its text alone."""

import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from elicit_widgets.errors import InputError
from elicit_widgets.formats.merge.file_groups import GROUP_FIELDS
from elicit_widgets.formats.tables.bins import split_bin_label
from elicit_widgets.formats.tables.kinds import CODECS, get_fields_by_column_name
from elicit_widgets.formats.tables.kinds.base import TableCodec
from elicit_widgets.formats.tables.kinds.four_step import find_step_columns, parse_step_header
from elicit_widgets.formats.tables.mapping import (
    LIMIT_FIELDS,
    PROBABILITY_FIELDS,
    ColumnRole,
    Role,
)
from elicit_widgets.formats.tables.study_columns import STUDY_COLUMNS
from elicit_widgets.formats.tables.surveys import find_survey_preset
from elicit_widgets.number_parsing import is_number, parse_number_candidates
from elicit_widgets.study.values import normalize_id

# Each line has a role, a field and then its aliases, in order of preference. Codecs add their own.
_ALIASES = """
expert expert: expertid expertname experts assessor respondent participant judge forecaster panelist
  yourname yourfullname whatisyourname fullname name firstname givenname recipientfirstname
  nom nombre nome naam
expert name_part: surname lastname familyname recipientlastname
expert email: emailaddress youremail youremailaddress username recipientemail
expert id: responseid respondentid participantid recordid forecasterid userid
question question: questionid item itemid variable qid questions quantity parameter event statement
level level: quantile percentile outputtypeid quantilelevel
level bin_low: binlower binstart binstartincl binmin binfrom from
level bin_high: binupper binend binendnotincl binmax binto to
value value: estimate
rationale rationale: reasoning reason why comment comments justification explanation
round round:
time timestamp: recordeddate enddate completiontime submitdate datesubmitted surveytimestamp
  submitted time date
status status: distributionchannel responsetype
metadata range:
attribute text: questiontext itemtext description wording prompt
attribute unit: units
attribute scale: background
attribute truth: truevalue realization realisation realizedvalue realisedvalue true actual
  actualvalue resolution
attribute lower_bound: minval
attribute upper_bound: maxval
attribute short_title: shortq
"""
IGNORE = "ignore"
# These are too ambiguous as headings, so only a user or a preset assigns them.
_EXPLICIT_ROLES = {
    IGNORE: ColumnRole("ignored"),
    "metadata": ColumnRole("metadata"),
    "finished": ColumnRole("status", "finished"),
    **{field: ColumnRole("value", field) for field in LIMIT_FIELDS},
}
_FILLER = r"(?:low(?:er)?|high(?:er)?|upper|best|middle|estimate|guess|value|bound)"
_NAMED_LEVELS = {
    r"(?:lower|first|1st|bottom)[ _.]?quartile": 0.25,
    r"median|(?:second|2nd)[ _.]?quartile": 0.5,
    r"(?:upper|third|3rd|top)[ _.]?quartile": 0.75,
}
_PERCENTILE_WORD = r"(?:per)?[cz]enti[e]?le?|quantile?"
_LEVEL = (
    rf"(?:p|q|x|pct|{_PERCENTILE_WORD})?[ _.]?(?P<number>\d{{0,2}}[.,]\d+|\d{{1,2}})\.?[ _]?"
    rf"(?P<suffix>%(?:-?ile)?|th|st|nd|rd|percent|pct)?[ _]?(?:{_PERCENTILE_WORD}|pctl)?"
    rf"|(?P<named>{'|'.join(_NAMED_LEVELS)})"
)
_LEVEL_HEADING = re.compile(
    rf"(?:{_FILLER}[ (\[,:]*)*(?:{_LEVEL})[)\]]?(?: {_FILLER})*(?: ?[(\[][^()\[\]]*[)\]])*", re.I
)
_EXPLICIT_LEVEL = re.compile(r"%|percentile|qua[nr]tile|median|\dth|(?<![a-z])p\d", re.I)
_SEPARATOR = re.compile(r"[\s_:\-–—\[(,|/]+|(?<!\d)\.|\.(?!\d)")
_LEVEL_IN_SENTENCE = re.compile(
    r".*?\b(?P<level>\d{1,2}(?:\.\d+)?(?:th|st|nd|rd|%)? (?:percentile|quantile)|median)\b"
    r"(?: estimate| value)? (?:for|of) (?P<question>.+?)[?.:]*",
    re.I,
)
_COMPARISON = re.compile(r"(?:[<>≤≥]=?|(?<![a-z])(?:above|below|over|under|than|least|exceeds?))$")
_COUNTED_NOUN = re.compile(r"(?<![a-z])(age|day|week|month|year|dose)$", re.I)
_LIMIT_HEADING = re.compile(r"min|max|plausible|limit", re.I)


def normalize_alias(text: str) -> str:
    return re.sub(r"[^\w%]|_", "", text.casefold())


def list_question_column_names() -> list[str]:
    """Return the names of the columns that define a question or its group."""
    return [*get_fields_by_column_name(), *GROUP_FIELDS]


@cache
def _build_alias_lookup(*codecs: TableCodec) -> dict[str, tuple[ColumnRole, int]]:
    """Return the mapping and the rank of each normalized alias, including those of `codecs`."""
    roles: dict[str, Role] = dict.fromkeys(
        [*list_question_column_names(), *STUDY_COLUMNS], "attribute"
    )
    aliases: dict[str, Iterable[str]] = {}
    for line in re.split(r"\n(?! )", _ALIASES.strip()):
        role, field, *aliases[field] = line.replace(":", "").split()
        roles[field] = role  # type: ignore[assignment]
    for codec in codecs:
        aliases |= codec.header_aliases
        for field in codec.header_aliases:
            is_level = field == codec.label_column
            roles[field] = (
                "value" if field in codec.value_columns else "level" if is_level else "attribute"
            )
    return {
        normalize_alias(alias): (ColumnRole(role, field), rank)
        for field, role in roles.items()
        for rank, alias in enumerate([field, *aliases.get(field, ())])
    }


def get_alias_rank(heading: str) -> int:
    """Return the rank of `heading`. Of two columns with one field, the lower rank is used."""
    return _build_alias_lookup(*CODECS.values()).get(normalize_alias(heading), (None, 99))[1]


@lru_cache(4096)
def parse_percentile_level(text: str) -> float | None:
    """Return the level that a heading such as "p5", "95%" or "median" names, or None."""
    if not (match := _LEVEL_HEADING.fullmatch(text[:300])):
        return None
    for pattern, level in _NAMED_LEVELS.items():
        if re.fullmatch(pattern, match["named"] or "", re.I):
            return level
    value = float(match["number"].replace(",", "."))
    return (value if value < 1 and not match["suffix"] else round(value / 100, 10)) or None


def format_level_header(level: float) -> str:
    return f"p{100 * level:.10g}" if level >= 0.01 else f"{100 * level:.10g}%"


def are_symmetric(levels: Collection[float]) -> bool:
    return {round(1 - level, 9) for level in levels} == {round(level, 9) for level in levels}


def find_zero_and_one_labels(labels: Collection[str]) -> dict[str, str]:
    """Return the limit field of the `labels` "0" and "1", if others are levels such as 0.25.

    They are then the distribution's limits, and "1" is not the 1st percentile.
    """
    numbers = {
        label: set(parse_number_candidates(label).values()) for label in labels if "%" not in label
    }
    if not any(0 < number < 1 for values in numbers.values() for number in values):
        return {}
    return {
        label: LIMIT_FIELDS[int(min(values))]
        for label, values in numbers.items()
        if values in ({0}, {1})
    }


def _parse_simple_heading(text: str) -> ColumnRole | None:
    if level := parse_percentile_level(text):
        return ColumnRole("value", level)
    return _build_alias_lookup(*CODECS.values()).get(normalize_alias(text), (None,))[0]


def _list_name_and_role_splits(text: str) -> list[tuple[str, str]]:
    """Return the ways to split `text` into a name and a role, the most plausible first."""
    separators = [match for match in _SEPARATOR.finditer(text) if 0 < match.start() < len(text) - 1]
    splits = [(text[: match.start()], text[match.end() :]) for match in separators[-8:]]
    if sentence := _LEVEL_IN_SENTENCE.fullmatch(text[:1000]):
        splits.append((sentence["question"], sentence["level"]))
    return splits + [
        (re.sub("^(of|that)[ _]", "", text[match.end() :]), text[: match.start()])
        for match in separators[1::-1]
    ]


def parse_heading(heading: str) -> ColumnRole:
    """Return the mapping that `heading` suggests alone, such as "truth" or "Depth - 5%"."""
    text = " ".join(normalize_id(heading).split())
    if column := _parse_simple_heading(text):
        return column
    for name, tail in _list_name_and_role_splits(text):
        column = _parse_simple_heading(tail)
        if (
            name
            and column
            and (
                isinstance(column.field, float)
                or column.field in (*PROBABILITY_FIELDS, "rationale", "truth")
            )
        ):
            return replace(column, name=name)
    return ColumnRole()


def parse_bin_heading(heading: str) -> ColumnRole | None:
    """Return the mapping for a `heading` such as "(0, 10]" or "Wages: 1 to 2", or None."""
    for match in [None, *re.finditer(r"[\s_:|]+(?:[-–] )?", heading[:300])]:
        name, label = (heading[: match.start()], heading[match.end() :]) if match else ("", heading)
        for candidate in (label, label.removeprefix("[").removesuffix("]")):
            if split_bin_label(candidate):
                return ColumnRole("value", "value", name, candidate)
    return None


def parse_role_name(role_name: str) -> ColumnRole:
    """Return the mapping for a user's `role_name`: a standard heading, or "ignore"."""
    if (column := _EXPLICIT_ROLES.get(role_name) or parse_heading(role_name)).role != "unassigned":
        return column
    if step := parse_step_header(role_name):
        return ColumnRole("value", step[1], step[0])
    if bin_column := parse_bin_heading(role_name):
        return bin_column
    raise InputError(f"A column is mapped to {role_name!r}, which means nothing.")


def _remove_repeat_suffixes(headings: list[str]) -> list[str]:
    """Return `headings` without the numbers that programs add to a repeat, as in "Name2"."""
    stems: list[str] = []
    for heading in headings:
        stem = re.sub(r"\.\d+$|(?<=\D\D) ?\d+$", "", heading)
        is_repeat = stem in stems and not is_number(heading)
        stems.append(stem if is_repeat and parse_heading(stem).role != "unassigned" else heading)
    return stems


def _is_percentile_block(name: str, levels_by_heading: dict[str, float]) -> bool:
    """Return whether the headings that share `name` are percentiles, and not tags or thresholds."""
    levels = set(levels_by_heading.values())
    if len(levels) < 2 or _COMPARISON.search(name.lower()):
        return False
    if all(map(_EXPLICIT_LEVEL.search, levels_by_heading)):
        return True
    if _COUNTED_NOUN.search(name) and min(levels) > 0.1:
        return False  # "risk_age_25" is the risk at that age
    if are_symmetric(levels):
        return True
    is_numbering = any(round(high - low, 9) == 0.01 for low, high in pairwise(sorted(levels)))
    return 0.5 in levels and not is_numbering


def _confirm_percentile_columns(
    headings: list[str], columns: list[ColumnRole], fixed: Collection[int]
) -> None:
    """Unassign the `columns` that only resemble percentiles, such as "Q1" and "Age 50"."""
    tags = {
        index: column.field
        for index, column in enumerate(columns)
        if index not in fixed and isinstance(column.field, float)
        if re.fullmatch(r"Q\d+", headings[index], re.I)
    }
    has_median = any(column.field == 0.5 and not column.name for column in columns)
    if (tag_levels := set(tags.values())) == {0.01, 0.03} and has_median:
        for index, level in tags.items():
            columns[index] = ColumnRole("value", round(25 * level, 2))  # Q1 and Q3 are quartiles
    elif tag_levels != {0.5} and not _is_percentile_block(
        "", {f"{tag}": tag for tag in tag_levels}
    ):
        for index in tags:
            columns[index] = ColumnRole()
    blocks: dict[str, dict[int, float]] = {}
    for index, column in enumerate(columns):
        if isinstance(column.field, float):
            blocks.setdefault(column.name, {})[index] = column.field
    for name, block in blocks.items():
        levels = {headings[index]: level for index, level in block.items()}
        if block.keys().isdisjoint(fixed) and not _is_percentile_block(name, levels):
            for index in block:
                columns[index] = ColumnRole()


def _apply_fixed_column(
    heading: str, proposed: ColumnRole, fixed: ColumnRole, names: Iterable[str]
) -> ColumnRole:
    """Return `fixed`, with the name that its `heading` shares with a proposal if it has none."""
    if fixed.name or fixed.heading or fixed.role not in ("value", "rationale"):
        return fixed
    if fixed.field in PROBABILITY_FIELDS:
        return replace(fixed, name=proposed.name if proposed.field in PROBABILITY_FIELDS else "")
    shared_names = (name for name in names if re.match(rf"{re.escape(name)}[\W_]", heading))
    return replace(fixed, name=max(shared_names, key=len, default=""))


def parse_header_row(
    headings: list[str], fixed: dict[int, ColumnRole] | None = None
) -> list[ColumnRole]:
    """Return a mapping for each of `headings`, judged together. `fixed` ones take precedence."""
    fixed, headings = fixed or {}, _remove_repeat_suffixes(headings)
    survey = find_survey_preset([normalize_alias(heading) for heading in headings])
    limits = find_zero_and_one_labels(headings)
    columns = []
    for heading in headings:
        role_name = limits.get(heading) or survey.find_standard_heading(normalize_alias(heading))
        columns.append(parse_role_name(role_name) if role_name else parse_heading(heading))
    if survey.starts_with_id and columns[0].role == "unassigned":
        columns[0] = ColumnRole("expert", "id")
    names = {column.name for column in columns if column.name and column.field == 0.5}
    step_headings = list(headings)
    for index, column in fixed.items():
        columns[index] = _apply_fixed_column(headings[index], columns[index], column, names)
        step_headings[index] = f"{column.name} {column.field}".strip()
    _confirm_percentile_columns(headings, columns, fixed)
    steps = {
        step_headings[index]: ColumnRole("value", step, name)
        for name, indices in find_step_columns(step_headings).items()
        for step, index in indices.items()
    }
    percentile_names = {column.name for column in columns if isinstance(column.field, float)}
    limit_columns: dict[str, dict[int, str]] = {}
    for index, heading in enumerate(headings):
        if index in fixed:
            continue
        if heading in steps:
            columns[index] = steps[heading]
        elif columns[index].role == "unassigned" and _LIMIT_HEADING.search(heading):
            name, step = parse_step_header(heading) or ("", "")
            if name in percentile_names and step in ("low", "high"):
                limit_columns.setdefault(name, {})[index] = LIMIT_FIELDS[step == "high"]
    for name, fields in limit_columns.items():
        for index in fields if len(set(fields.values())) > 1 else ():
            columns[index] = ColumnRole("value", fields[index], name)
    return columns


def count_known_headings(cells: Iterable[str]) -> int:
    """Return how many of `cells` look like headings, which identifies a CSV file's delimiter."""
    return sum(
        parse_heading(cell).role != "unassigned"
        if any(map(str.isalpha, cell))
        else cell[:1] in "([" and bool(split_bin_label(cell))
        for cell in cells
    )
