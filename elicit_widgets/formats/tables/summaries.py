"""Tells experts from the names of summaries and of true values, such as "Average" and "Actual"."""

import math
import re
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import dropwhile, takewhile
from statistics import fmean, median

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.import_choices import ImportOptions, PromptPriority, format_keyword
from elicit_widgets.number_parsing import parse_number_candidates

_SUMMARY = re.compile(
    r"(group |panel |overall |grand )?(average|avg|mean|median|total|sum|std ?dev|sd)s?[.:]?", re.I
)
_POSSIBLE_SUMMARY = re.compile(
    r"(.*[\W_])?(aggregated?|aggregation|consensus|pool(ed)?|combined|ensemble|overall|summary"
    r"|average|mean|median|geomean|weighted|mittelwert|durchschnitt|gesamt|summe|moyenne|promedio"
    r"|gemiddelde|totaal|totale|decision maker|community|crowd|平均|合计|среднее|equal "
    r"weights?)([\W_].*)?"
    r"|all( "
    r"experts)?|everyone|group|panel|crowd|minimum|maximum|(?-i:EW|PW|DM|RIO)|example|e\.g\.?",
    re.I,
)
_TRUTH = re.compile(
    r"(truth|true "
    r"values?|actuals?|reali[sz]ations?|outcomes?|resolution|resolved|happened|results?|ergebnis):?",
    re.I,
)
_AMBIGUOUS_INITIALS = ("sd", "sd.", "sds")
_OPTIONS = {
    "": "Choose…",
    "expert": "An expert",
    "ignore": "A summary or an example: leave it out",
    "truth": "The true values",
}


def find_summary_row_labels(names: Iterable[str]) -> set[str]:
    """Return the `names` that label summary rows, such as "Mean" or "Total".

    An "SD" that precedes every other such label is taken as a person's initials.
    """
    matches = (name for name in dict.fromkeys(names) if _SUMMARY.fullmatch(name))
    return set(dropwhile(lambda name: name.lower() in _AMBIGUOUS_INITIALS, matches))


def list_names_to_check(names: list[str]) -> list[str]:
    """Return those of the last `names` that could label a summary, unlike "E4" or "D"."""
    return [name for name in names[2:][-3:] if not re.search(r"^(?!Respondent).*\d|^.$", name)]


def is_summary_or_truth(name: str, texts_by_part: Iterable[Mapping[str, str]]) -> bool:
    """Return whether the numbers under `name` summarize the earlier ones, or resolve events.

    They must all be the mean, all the sum or all the median, or else all be 0 or 1 beside
    probabilities.

    Args:
        texts_by_part: For each part of an answer, the cells by expert in the table's order.
    """
    functions: list[Callable[[Iterable[float]], float]] = [fmean, math.fsum, median]
    match_count, is_truth = 0, True
    for texts in texts_by_part:
        earlier = takewhile(lambda expert: expert != name, texts)
        numbers = [number for expert in earlier for number in _parse_number_as_list(texts[expert])]
        for number in _parse_number_as_list(texts.get(name, "")) if len(set(numbers)) > 1 else ():
            decimals = len(re.sub(r"^[^.,]*[.,]?|\D", "", texts[name]))
            tolerance = 0.501 * 10**-decimals if decimals else min(0.5, 0.005 * abs(number))
            tolerance += 1e-9 * abs(number)
            functions = [
                function for function in functions if abs(function(numbers) - number) <= tolerance
            ]
            is_truth = is_truth and number in (0, 1) and 0 < fmean(numbers) < 1
            match_count += 1
        if not (functions or is_truth):
            return False
    return match_count > (1 if is_truth else 2)


def _parse_number_as_list(text: str) -> list[float]:
    """Return the number in `text` as a list of one item, with "12%" as 0.12, or an empty list."""
    return [
        number / (100 if text.endswith("%") else 1)
        for number in sorted(parse_number_candidates(text).values())[:1]
    ]


def _prompt_name_type(options: ImportOptions, name: str, is_summary: bool) -> str:
    """Return the selected key of `_OPTIONS` for `name`. It has a default if `is_summary`."""
    labels = {"": _OPTIONS["ignore"], "expert": _OPTIONS["expert"]} if is_summary else _OPTIONS
    priority: PromptPriority = "optional" if is_summary else "required"
    selected = options.prompt_selection(
        "respondent", (name,), f"What is {name!r}?", labels, priority
    )
    return selected or ("ignore" if is_summary else "")


def classify_names(
    batch: ImportBatch, table_name: str, names: list[str], numeric_summaries: Container[str]
) -> dict[str, str]:
    """Return "ignore" or "truth" for each of the distinct `names` that is not an expert.

    Args:
        numeric_summaries: The names for which `is_summary_or_truth` holds.

    Raises:
        InputError: If a name may be either, and the user has not said which.
    """
    options, state, types = batch.options, batch.target, {}
    summaries = find_summary_row_labels(names)
    for name in names:
        is_suspect = (
            name in summaries or name in numeric_summaries or _POSSIBLE_SUMMARY.fullmatch(name)
        )
        if name in (options.experts or ()):
            types[name] = options.consume_keyword("experts", name) or "ignore"
        elif (is_suspect or _TRUTH.fullmatch(name)) and not (
            state and state.resolve_expert_id(name) in state.experts
        ):
            types[name] = _prompt_name_type(options, name, name in summaries)
    if proposal := {
        name: "truth" if _TRUTH.fullmatch(name) else "ignore"
        for name, selected in types.items()
        if not selected
    }:
        meanings = {"truth": "the true values", "ignore": "a summary of the others"}
        first_name = next(iter(proposal))
        raise InputError(
            "\n".join(
                f"{table_name}: is {name!r} an expert, or {meanings[value]}?"
                for name, value in proposal.items()
            ),
            f'Say {format_keyword("experts", proposal)}. A row of true values is "truth", and an '
            f"expert is kept with "
            f"{format_keyword('experts', {first_name: first_name})}.",
        )
    return {name: value for name, value in types.items() if value in ("ignore", "truth")}
