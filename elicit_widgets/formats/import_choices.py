"""Import options, and the prompts that resolve ambiguities in a file."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formats.tables.mapping import HEADING_TYPES
from elicit_widgets.formatting import format_list

PromptTopic = Literal[
    "column", "question", "expert", "author", "namesakes", "decimal", "dates", "encoding", "clash",
    "newer", "unit", "mapping", "header", "headings", "role", "name", "label", "respondent",
    "outcome", "swap", "constant",
]  # fmt: skip
PromptPriority = Literal["required", "advised", "optional"]
DATE_ORDERS = {"day-first": "Day first: 31/01/2027", "month-first": "Month first: 01/31/2027"}
_UNSAVED_TOPICS = ("author", "clash", "newer", "swap")  # these do not apply to the next file
_OPTION_NAMES = {
    "columns": "column", "experts": "person", "questions": "question", "units": "unit",
    "outcomes": "outcome", "add_questions": "add-question",
}  # fmt: skip


_UNUSED_LAYOUT_REASONS = {
    "columns": "no table has the column {}.",
    "expert": (
        "the files name other experts. Leave that column out with columns=, or rename them with "
        "experts=."
    ),
    "headings": "no table has such headings.",
    "header_rows": "no file is a table.",
}
_UNUSED_ITEM_REASONS = {
    "experts": "no file has the name {}.",
    "questions": "no file has the question {}.",
    "units": "the unit of {} is not in doubt.",
    "outcomes": "no event has the outcome {}.",
}


def format_keyword(
    keyword: str, value: str | Mapping[str, str] | Sequence[str | tuple[str, str]]
) -> str:
    """Return `keyword` with `value` as Python code, followed by the command's equivalent."""
    option = f"--{_OPTION_NAMES.get(keyword, keyword)}"
    items = (
        value.items()
        if isinstance(value, Mapping)
        else [value]
        if isinstance(value, str)
        else value
    )
    texts = ("=".join(item) if isinstance(item, tuple) else item for item in items)
    options = (f"{option}{'=' if text[:1] == '-' else ' '}{shlex.quote(text)}" for text in texts)
    return f"{keyword}={value!r} ({' '.join(options)})"


def build_selection_key(topic: PromptTopic, *key_parts: str) -> str:
    return json.dumps([topic, *key_parts])


class ImportPrompt(NamedTuple):
    """An ambiguity in a file, which the import page shows as a dropdown.

    Attributes:
        heading: The heading of the group of prompts that it belongs to.
        options: The label of each value. The value "" is the default behavior.
        selected: The current value, or "".
        priority: "required" if the file cannot be read without a selection, "advised" if it may be
            misread, and "optional" if the default is probably right.
    """

    topic: PromptTopic
    heading: str
    message: str
    options: Mapping[str, str]
    selected: str
    priority: PromptPriority


@dataclass
class ImportOptions:
    """The keyword arguments of `read` and `merge`, and the selections for import prompts.

    Attributes:
        selections: The import page's selections by prompt key. None in the API and the CLI.
        saved_selections: The selections that the study stored in earlier imports.
        prompts: Every prompt that the readers have raised, by key.
        layout_selections: What to store about each table that was read, such as its mapping.
        used_keywords: The keyword arguments that took effect, each with its mapping key or "".
    """

    columns: Mapping[str, object] | None = None
    questions: Mapping[str, str] | None = None
    experts: Mapping[str, str] | None = None
    units: Mapping[str, str] | None = None
    expert: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    force: bool = False
    headings: str | None = None
    header_rows: Sequence[int] | None = None
    outcomes: Mapping[str, str] | None = None
    swap: bool = False
    selections: Mapping[str, str] | None = None
    saved_selections: Mapping[str, str] = field(default_factory=dict)
    prompts: dict[str, ImportPrompt] = field(default_factory=dict)
    layout_selections: dict[str, str] = field(default_factory=dict)
    used_keywords: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.decimal is not None:
            validate_choice("decimal", self.decimal, (".", ","))
        if self.dates is not None:
            validate_choice("dates", self.dates, DATE_ORDERS)
        if self.headings is not None:
            validate_choice("headings", self.headings, HEADING_TYPES)
        if len(self.header_rows or ()) > 2:
            raise InputError(f"header_rows takes up to two row numbers, not {self.header_rows}.")
        try:
            b"a".decode(self.encoding or "utf-8", "replace")
        except LookupError as error:
            raise InputError(f"There is no text encoding {self.encoding!r}.") from error

    def format_error_for_interface(self, error: InputError) -> str:
        """Return the message of `error`. On the import page, omit its advice about arguments."""
        return str(error) if self.selections is None else error.message

    def consume_keyword(self, keyword: str, key: str = "") -> str | None:
        """Return the argument `keyword`, or its item `key`, and record that it took effect."""
        self.used_keywords.add((keyword, key))
        value = getattr(self, keyword)
        return (
            {str(name): item for name, item in value.items()}.get(key)
            if isinstance(value, Mapping)
            else value
        )

    def _describe_unused_keywords(self, reasons: Mapping[str, str]) -> list[str]:
        messages = []
        for keyword, reason in reasons.items():
            value = getattr(self, keyword)
            keys = map(str, value) if isinstance(value, Mapping) else [""] * (value is not None)
            if unused := [repr(key) for key in keys if (keyword, key) not in self.used_keywords]:
                messages.append(
                    f"{keyword}= has no effect, since {reason.format(format_list(unused))}"
                )
        return messages

    def validate_layout_keywords_took_effect(self) -> None:
        """Raise `InputError` for an argument on a table's layout that applied to no file."""
        if messages := self._describe_unused_keywords(_UNUSED_LAYOUT_REASONS):
            raise InputError("\n".join(messages))

    def describe_unused_mapping_items(self) -> list[str]:
        """Return notes on unused items in the mappings that a script may share among imports."""
        return self._describe_unused_keywords(_UNUSED_ITEM_REASONS)

    def get_selection(self, topic: PromptTopic, key_parts: tuple[str, ...]) -> str:
        """Return the current or saved selection for `topic` and `key_parts`, or ""."""
        key = build_selection_key(topic, *key_parts)
        return (self.selections or {}).get(key, self.saved_selections.get(key, ""))

    def prompt_selection(
        self,
        topic: PromptTopic,
        key_parts: tuple[str, ...],
        message: str,
        options: Mapping[str, str],
        priority: PromptPriority = "advised",
        override: str | None = None,
        heading: str = "How to read the files",
    ) -> str:
        """Register a prompt, and return its selected value or "", without waiting for input.

        Args:
            key_parts: What the selection applies to, in later imports too.
            override: The value of a keyword argument, which takes precedence over any selection.
        """
        selected = self.get_selection(topic, key_parts)
        selected = override or (selected if selected in options else "")
        self.prompts[build_selection_key(topic, *key_parts)] = ImportPrompt(
            topic, heading, message, options, selected, priority
        )
        return selected

    def get_selections_to_save(self) -> dict[str, str]:
        """Return the import page's reusable selections. A keyword argument applies to one call."""
        return self.layout_selections | {
            key: prompt.selected
            for key, prompt in self.prompts.items()
            if key in (self.selections or ()) and prompt.topic not in _UNSAVED_TOPICS
        }
