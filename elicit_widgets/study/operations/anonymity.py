"""Study operations on experts' aliases and on the names that anonymous output keeps."""

from collections.abc import Iterable

lazy import pandas as pd

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.anonymization.redaction import find_name_matches
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.state.privacy import NameMatch
from elicit_widgets.study.values import parse_text


def _is_covered_by_phrase(match: NameMatch, phrase: str) -> bool:
    """Return whether an occurrence of `phrase` in the context of `match` covers its name."""
    context, start = "".join(match), len(match.before)
    first_offset = max(0, start + len(match.name) - len(phrase))
    return phrase in context[first_offset : start + len(phrase)]


def list_name_matches(study: StudyLike) -> pd.DataFrame:
    """List the possible expert names in the study's title, ids, units and prose.

    Returns:
        A row per match, with its `name`, `context` and `location`, and whether it is `kept`.
        Anonymous output omits each match that is not kept.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_expert("E1"), study.add_question("depth", "How deep is well E1?")
        >>> study.list_name_matches()["name"].tolist()
        ['E1']
    """

    state = study.journal.get_current_state()
    rows = [
        (match.name, "".join(match), "; ".join(locations), match in state.kept_names)
        for match, locations in find_name_matches(state, study.title).items()
    ]
    return pd.DataFrame(rows, columns=["name", "context", "location", "kept"])


def keep_name(study: StudyLike, phrase: str, *, keep: bool = True) -> None:
    """Keep the name matches inside `phrase` in anonymous output. Others are still removed.

    Args:
        phrase: Part of a `context` in `list_name_matches`, such as "Hall and Mothes". It
            applies only to the study's current text.
        keep: False removes those matches again.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_expert("E1"), study.add_question("depth", "How deep is well E1?")
        >>> study.keep_name("well E1")
        >>> study.list_name_matches()["kept"].tolist()
        [True]
    """
    phrase = parse_text(phrase, "The phrase")
    with study.journal.transaction() as state:
        matches = find_name_matches(state, study.title)
        if not (selected := [match for match in matches if _is_covered_by_phrase(match, phrase)]):
            raise InputError(
                f"The phrase {phrase!r} covers no match. list_name_matches() lists them."
            )
        set_name_matches_kept(study, selected, bool(keep))


def set_name_matches_kept(study: StudyLike, matches: Iterable[NameMatch], keep: bool) -> None:
    """Set whether anonymous output keeps each of the possible names in `matches`."""
    with study.journal.transaction() as state:
        for match in matches:
            if (match in state.kept_names) != keep:
                study.journal.append_event(events.NameKeptInOutputToggled(*match, keep))
