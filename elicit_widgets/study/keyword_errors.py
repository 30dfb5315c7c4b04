"""The error for an unknown keyword argument."""

import difflib
from collections.abc import Sequence

from elicit_widgets.errors import CallSignatureError
from elicit_widgets.formatting import format_list


def build_unknown_keyword_error(
    keyword: str, keywords: Sequence[str], subject: str
) -> CallSignatureError:
    """Return the error that `subject` has no `keyword`, with the most similar of `keywords`."""
    similar = difflib.get_close_matches(keyword, keywords, 1)
    advice = (
        f"Did you mean {similar[0]!r}?"
        if similar
        else f"It takes {format_list(keywords, 20) or 'none'}."
    )
    return CallSignatureError(f"{subject} has no keyword {keyword!r}. {advice}")
