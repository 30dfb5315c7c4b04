"""Lists and removes experts' names in a study's ids, units and prose."""

import re
from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from elicit_widgets.study import events
from elicit_widgets.study.anonymization.name_matching import (
    PersonNameFinder,
    Span,
    join_with_matches_masked,
    merge_spans,
    split_at_spans,
)
from elicit_widgets.study.operations.releases import get_consensus_minutes
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.privacy import NameMatch
from elicit_widgets.study.state.state import StudyState

CONTEXT_LENGTH = 40  # characters on each side of a match
_INLINE_IMAGE = r"data:image/[\w+]+;base64,[\w+/=]*"


def _collect_ids_and_labels(state: StudyState) -> set[str]:
    """Return the ids, tags, units and other labels in `state` that must stay distinct."""
    labels = {*state.questions, *state.groups, *state.derived, *state.sections, *state.images}
    labels.update(*state.tags.values())
    labels.update(*((question.unit, *question.outcomes) for question in state.questions.values()))
    return labels.union(*(cell for group in state.groups.values() for cell in group.cells))


class ExpertNameRedactor:
    """Removes experts' names from a study's text, except for matches that the facilitator kept.

    Attributes:
        matches: The locations of each match found so far, whether kept or removed.
        original_ids: The stored form of each id or label that was changed, by its new form.
    """

    def __init__(self, state: StudyState) -> None:
        self._state, self._finder = (
            state,
            PersonNameFinder(state.list_current_and_former_expert_ids()),
        )
        self._used_labels = _collect_ids_and_labels(state)
        self._new_labels: dict[str, str] = {}
        self._new_image_names: dict[str, str] = {}
        self.matches: dict[NameMatch, list[str]] = {}
        self.original_ids: dict[str, str] = {}

    def _redact_and_record_matches(
        self, text: str, location: str, find: Callable[[str], list[Span]]
    ) -> str:
        """Record the names that `find` locates in `text`, and mask those that are not kept."""
        removed = []
        for start, end in merge_spans(text, find(text)):
            before = text[max(0, start - CONTEXT_LENGTH) : start]
            match = NameMatch(before, text[start:end], text[end : end + CONTEXT_LENGTH])
            locations = self.matches.setdefault(match, [])
            if location not in locations:
                locations.append(location)
            if match not in self._state.kept_names:
                removed.append((start, end))
        return join_with_matches_masked(split_at_spans(text, removed))

    def redact_prose(self, text: str, location: str = "") -> str:
        for old, new in self._new_image_names.items():
            text = re.sub(rf"(?<![\w.-]){re.escape(old)}(?![\w-])", new, text)
        pieces = re.split(f"({_INLINE_IMAGE})", text)
        pieces[::2] = [
            self._redact_and_record_matches(piece, location, self._finder.find_in_prose)
            for piece in pieces[::2]
        ]
        return "".join(pieces)

    def redact_identifier(self, text: str, location: str = "") -> str:
        return self._redact_and_record_matches(text, location, self._finder.find_in_identifier)

    def _allocate_unique_label(self, label: str, redacted: str, template: str = "{} ({})") -> str:
        """Return a unique replacement for `label`, based on `redacted` and stable across calls."""
        if redacted == label:
            return label
        if label not in self._new_labels:
            candidates = (template.format(redacted, n) if n > 1 else redacted for n in count(1))
            new_label = next(text for text in candidates if text not in self._used_labels)
            self._used_labels.add(new_label)
            self._new_labels[label], self.original_ids[new_label] = new_label, label
        return self._new_labels[label]

    def redact_id_keeping_unique(self, label: str, location: str = "") -> str:
        """Return `label` without names, numbered if necessary to differ from all other labels."""
        return self._allocate_unique_label(label, self.redact_identifier(label, location))

    def _redact_label_keeping_unique(self, label: str, location: str) -> str:
        """Redact a `label` that is worded like prose, such as a section name, keeping it unique."""
        return self._allocate_unique_label(label, self.redact_prose(label, location))

    def redact_state_in_place(self) -> None:
        """Redact the ids, labels and prose of the state in place. The state must be a snapshot."""
        state, redact = self._state, self.redact_prose
        self._redact_image_names()
        for field in ("briefing", "background", "consent", "summary"):
            setattr(state, field, redact(getattr(state, field), f"The {field}"))
        for question in list(state.questions.values()):
            self._redact_question(question)
        state.sections = {
            self._redact_label_keeping_unique(name, "A section's name"): redact(
                text, f"Section {name}"
            )
            for name, text in state.sections.items()
        }
        state.tags = {
            expert: tuple(self.redact_id_keeping_unique(tag, "A tag") for tag in tags)
            for expert, tags in state.tags.items()
        }
        self._redact_groups()
        self._redact_derived_quantities()

    def _redact_image_names(self) -> None:
        """Rename each image whose name has a match to "image", as a placeholder breaks links."""
        images = self._state.images
        for name in images:
            if self.redact_identifier(name, "An image's name") != name:
                self._new_image_names[name] = self._allocate_unique_label(name, "image", "{}-{}")
        self._state.images = {
            self._new_image_names.get(name, name): data for name, data in images.items()
        }

    def _redact_question(self, question: Question) -> None:
        state, old_id, location = self._state, question.id, f"Question {question.id}"
        new_id = self.redact_id_keeping_unique(old_id, "A question's id")
        fields = {
            field: self.redact_prose(getattr(question, field), location)
            for field in ("text", "title", "background")
        }
        fields["unit"] = self.redact_id_keeping_unique(question.unit, f"The unit of {old_id}")
        fields["section"] = self._redact_label_keeping_unique(question.section, "A section's name")
        state.questions[old_id] = Question.from_fields_without_validation(
            **vars(state.questions[old_id]) | fields
        )
        outcomes = tuple(
            self.redact_id_keeping_unique(outcome, f"An outcome of {old_id}")
            for outcome in question.outcomes
        )
        if outcomes != question.outcomes:
            state.rename_outcomes(old_id, outcomes)
        if comment := state.comments.get(old_id):
            state.comments[old_id] = self.redact_prose(comment, f"The comment on {old_id}")
        if new_id != old_id:
            state.apply_and_append_event(
                events.TimestampedEvent(
                    "", events.ExpertOrQuestionRenamed("question", old_id, new_id)
                )
            )

    def _redact_groups(self) -> None:
        groups = []
        for group in self._state.groups.values():
            location = f"Group {group.id}"
            cells = tuple(
                (
                    self._redact_label_keeping_unique(row, location),
                    self._redact_label_keeping_unique(column, location),
                )
                for row, column in group.cells
            )
            new_id = self.redact_id_keeping_unique(group.id, "A group's id")
            title = self.redact_prose(group.title, location)
            groups.append(replace(group, id=new_id, title=title, cells=cells))
        self._state.groups = {group.id: group for group in groups}

    def _redact_derived_quantities(self) -> None:
        derived = self._state.derived
        new_ids = {
            derived_id: self.redact_id_keeping_unique(derived_id, "A derived quantity's id")
            for derived_id in derived
        }
        self._state.derived = {
            new_ids[derived_id]: replace(
                quantity,
                id=new_ids[derived_id],
                add={new_ids.get(term, term): weight for term, weight in quantity.add.items()},
                multiply=tuple(new_ids.get(factor, factor) for factor in quantity.multiply),
                title=self.redact_prose(quantity.title, f"Derived quantity {derived_id}"),
                unit=self.redact_id_keeping_unique(quantity.unit, f"The unit of {derived_id}"),
            )
            for derived_id, quantity in derived.items()
        }


def find_name_matches(state: StudyState, title: str) -> dict[NameMatch, list[str]]:
    """Return the locations of each possible name in the ids and prose of `state` and in `title`."""
    redactor = ExpertNameRedactor(state.create_snapshot())
    redactor.redact_identifier(title, "The title")
    redactor.redact_state_in_place()
    for question_id in state.consensus:
        minutes = state.get_released_text(get_consensus_minutes(state, question_id))
        redactor.redact_prose(minutes, f"The minutes on {question_id}")
    return redactor.matches
