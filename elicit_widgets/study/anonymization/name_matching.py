"""Finds experts' names in text. It can miss a name, so free text still needs a manual release."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

from elicit_widgets.study.values import remove_case_and_accents

Span = tuple[int, int]
PLACEHOLDER = "[…]"

# Thai, kana, Han and Hangul, in which a name has no word boundary.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_UNSPACED_WORD = re.compile(f"[{_UNSPACED}]+")
_UNSPACED_TITLE = "教授|博士|先生|女士|老师|老師|さん|氏|교수|박사|선생|씨|님"
_WORD = re.compile(rf"(?:[^\W\d_{_UNSPACED}][\u0300-\u036f]*)+")
_ALPHANUMERIC = rf"[^\W_{_UNSPACED}]"
_CAMEL_CASE_PART = re.compile(r"[A-ZÀ-Þ]?[^A-ZÀ-Þ]+|[A-ZÀ-Þ]+(?![^A-ZÀ-Þ])")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_URL = re.compile(r"(?:https?://|www\.)[^\s<>)]+", re.I)
_TITLED_NAME = re.compile(r"\b(?:Dr|Prof|Professor|Mr|Mrs|Ms)\.? +[A-ZÀ-Þ][\w'’-]*")
_STOP_WORDS = {"expert", "dr", "prof", "mr", "mrs", "ms", "de", "van", "von", "der", "the", "of"}
_TRANSLITERATIONS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "ı": "i"})
_MIN_LOWERCASE_LENGTH = 7  # a shorter lowercase word in prose is usually not a name
_MIN_STEM_LENGTH = 4
_MAX_SUFFIX_LENGTH = 3


@lru_cache(maxsize=65536)
def _get_transliterations(word: str) -> frozenset[str]:
    """Return the case-folded spellings of `word`, such as "bjorn" and "bjoern" for "Björn"."""
    expanded = word.casefold().replace("ö", "oe").replace("ä", "ae").replace("ü", "ue")
    return frozenset(
        remove_case_and_accents(form).translate(_TRANSLITERATIONS) for form in (word, expanded)
    )


def _compile_regex_alternation(patterns: Iterable[str], template: str = "{}") -> re.Pattern[str]:
    """Compile a case-insensitive alternation of `patterns`, longest first, inside `template`."""
    longest_first = sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern))
    return re.compile(template.format("|".join(longest_first) or "(?!)"), re.I)


def _build_cjk_thai_name_patterns(name: str) -> list[str]:
    """Return regexes for the full, given and titled family forms of a CJK or Thai `name`."""
    parts = _UNSPACED_WORD.findall(name)
    if not (joined := "".join(parts)):
        return []
    patterns = [r"\s?".join(joined), *(part for part in parts if len(part) > 1)]
    if len(joined) in (3, 4):
        patterns.append(joined[-2:])
    return [*patterns, rf"(?:{joined[:2]}|{joined[0]})(?=\s?(?:{_UNSPACED_TITLE}))"]


class PersonNameFinder:
    """Finds the spans of `names`, of their individual words and of inflected forms in text."""

    def __init__(self, names: Iterable[str]) -> None:
        names = list(names)
        self._words: set[str] = set()
        for name in names:
            words = _WORD.findall(name)
            # In "E1" or "Simulated 2", the number identifies the expert.
            if len(words) > 1 or not any(map(str.isdigit, name)):
                self._words.update(
                    *(_get_transliterations(word) for word in words if len(word) > 1)
                )
        self._words -= _STOP_WORDS
        long_words = {word for word in self._words if len(word) >= _MIN_STEM_LENGTH}
        # Inflection can replace a final vowel: Kowalska, Kowalskiej.
        self._stems = long_words | {re.sub("[aeiouyаяй]$", "", word) for word in long_words}
        self._substring = _compile_regex_alternation(map(re.escape, long_words))
        self._full_name = _compile_regex_alternation(
            (re.escape(name) for name in names if len(name) > 1 and not name.isdigit()),
            f"(?<!{_ALPHANUMERIC})(?:{{}})(?!{_ALPHANUMERIC})",
        )
        self._unspaced = _compile_regex_alternation(
            pattern for name in names for pattern in _build_cjk_thai_name_patterns(name)
        )

    def _is_name_or_inflection(self, word: str) -> bool:
        return any(
            spelling in self._words
            or spelling.removesuffix("s") in self._words
            or any(
                spelling[:length] in self._stems
                for length in range(
                    max(_MIN_STEM_LENGTH, len(spelling) - _MAX_SUFFIX_LENGTH), len(spelling)
                )
            )
            for spelling in _get_transliterations(word)
        )

    def _find_name_spans(self, text: str, matches_word: Callable[[str], bool]) -> list[Span]:
        matches = [word for word in _WORD.finditer(text) if matches_word(word[0])]
        matches += [name for name in self._full_name.finditer(text) if not _WORD.fullmatch(name[0])]
        matches += self._unspaced.finditer(text)
        matches += [
            address
            for address in _ADDRESS.finditer(text)
            if self.find_in_identifier(address[0].replace("@", " "))
        ]
        return [match.span() for match in matches]

    def find_in_free_text(self, text: str) -> list[Span]:
        """Return the spans of names in `text` in any case, as rationales are often lowercase."""
        return self._find_name_spans(text, self._contains_name) + self._find_in_urls(text)

    def _contains_name(self, word: str) -> bool:
        return any(map(self._is_name_or_inflection, [word, *_CAMEL_CASE_PART.findall(word)]))

    def _find_in_urls(self, text: str) -> list[Span]:
        """Return the spans of names in the URLs of `text`, including inside longer words."""
        return [
            (url.start() + start, url.start() + end)
            for url in _URL.finditer(text)
            for start, end in self.find_in_identifier(url[0])
        ]

    def find_in_prose(self, text: str) -> list[Span]:
        """Return the spans of names in `text`, ignoring short lowercase words such as "hill"."""
        return self._find_in_urls(text) + self._find_name_spans(
            text,
            lambda word: (
                (not word[0].islower() or len(word) >= _MIN_LOWERCASE_LENGTH)
                and self._contains_name(word)
            ),
        )

    def find_in_identifier(self, text: str) -> list[Span]:
        """Return the spans of names in an id or file name `text`, as in "jsmith" or "depthLi"."""
        return self._find_name_spans(
            text,
            lambda word: (
                self._contains_name(word)
                or any(map(self._substring.search, _get_transliterations(word)))
            ),
        )


def find_emails_and_titled_names(text: str) -> list[Span]:
    """Return the spans of all email addresses and titled names in `text`, not only the experts'."""
    return [
        match.span() for pattern in (_TITLED_NAME, _ADDRESS) for match in pattern.finditer(text)
    ]


def merge_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Sort `spans`, and join those that overlap or are separated only by whitespace in `text`."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def split_at_spans(text: str, spans: Iterable[Span]) -> list[str]:
    """Split `text` into pieces, of which those at odd indices are the merged `spans`."""
    offsets = [0, *(offset for span in merge_spans(text, spans) for offset in span), len(text)]
    return [text[start:end] for start, end in pairwise(offsets)]


def join_with_matches_masked(pieces: list[str]) -> str:
    """Join the `pieces` from `split_at_spans`, replacing each match with `PLACEHOLDER`."""
    return PLACEHOLDER.join(pieces[::2])
