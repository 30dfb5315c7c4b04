"""The `Study` class, which validates every change before it is stored."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

lazy import pandas as pd

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count
from elicit_widgets.study import events
from elicit_widgets.study.anonymization.aliases import compute_expert_aliases
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.argument_checks import with_method_argument_validation
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup
from elicit_widgets.study.legacy import format1
from elicit_widgets.study.operations import anonymity as anonymity_operations
from elicit_widgets.study.operations import answers as answer_operations
from elicit_widgets.study.operations import background as background_operations
from elicit_widgets.study.operations import configuration as configuration_operations
from elicit_widgets.study.operations import experts as expert_operations
from elicit_widgets.study.operations import facilitation as facilitation_operations
from elicit_widgets.study.operations import groups as group_operations
from elicit_widgets.study.operations import merges as merge_operations
from elicit_widgets.study.operations import questions as question_operations
from elicit_widgets.study.operations import releases as release_operations
from elicit_widgets.study.operations import results as result_operations
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import AnalysisSettings
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.storage import database
from elicit_widgets.study.storage.journal import EventJournal
from elicit_widgets.study.storage.rescue import RescueFileWriter
from elicit_widgets.study.values import DEFAULT_LEVELS, parse_levels


@with_method_argument_validation
class Study:
    """An elicitation study: its questions, its experts and the history of their answers.

    Args:
        path: A `.elicit` file to open or create. Every change is on disk when its call returns.
            Without a path, the study is held in memory.
        levels: The percentile levels of a new study, by default (0.05, 0.5, 0.95).

    Attributes:
        notes: Warnings from reading the files that this study was imported from.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m", truth=12.5)
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.percentiles().loc["E1", "depth"].tolist()
        [3.0, 10.0, 40.0]
    """

    add_question = question_operations.add_question
    edit_question = question_operations.edit_question
    rename_question = question_operations.rename_question
    remove_question = question_operations.remove_question
    reorder = question_operations.reorder

    save_group = group_operations.save_group
    add_group = group_operations.add_group
    add_grid = group_operations.add_grid
    edit_group = group_operations.edit_group
    remove_group = group_operations.remove_group
    save_derived_quantity = group_operations.save_derived_quantity
    add_derived = group_operations.add_derived
    remove_derived = group_operations.remove_derived

    set_section = background_operations.set_section
    rename_section = background_operations.rename_section
    remove_section = background_operations.remove_section
    add_image = background_operations.add_image
    remove_image = background_operations.remove_image
    record_consent = background_operations.record_consent

    add_expert = expert_operations.add_expert
    add_expert_without_validation = expert_operations.add_expert_without_validation
    tag_expert = expert_operations.tag_expert
    rename_expert = expert_operations.rename_expert
    remove_expert = expert_operations.remove_expert
    exclude = expert_operations.exclude
    include = expert_operations.include

    answer = answer_operations.answer
    record_unvalidated_answer = answer_operations.record_unvalidated_answer
    bookmark = answer_operations.bookmark
    reveal = answer_operations.reveal
    record_feedback_viewed = answer_operations.record_feedback_viewed
    open_round = answer_operations.open_round

    lead = facilitation_operations.lead
    open_questions = facilitation_operations.open_questions
    close_questions = facilitation_operations.close_questions
    reveal_to_all = facilitation_operations.reveal_to_all
    share = facilitation_operations.share
    stop_sharing = facilitation_operations.stop_sharing
    set_discussion = facilitation_operations.set_discussion

    set_consensus = result_operations.set_consensus
    choose_result = result_operations.choose_result
    set_comment = result_operations.set_comment

    release = release_operations.release
    withhold = release_operations.withhold
    release_or_withhold_text = release_operations.release_or_withhold_text
    release_text_typed_while_presenting = release_operations.release_text_typed_while_presenting

    list_name_matches = anonymity_operations.list_name_matches
    keep_name = anonymity_operations.keep_name
    set_name_matches_kept = anonymity_operations.set_name_matches_kept

    record_imported_values = merge_operations.record_imported_values
    record_import_choices = merge_operations.record_import_choices
    record_merge = merge_operations.record_merge
    undo_merge = merge_operations.undo_merge

    configure = configuration_operations.configure
    set_levels = configuration_operations.set_levels
    record_source_files_digest = configuration_operations.record_source_files_digest
    record_purpose = configuration_operations.record_purpose
    set_presentation_mode = configuration_operations.set_presentation_mode
    record_questionnaire_exported = configuration_operations.record_questionnaire_exported

    def __init__(
        self, path: str | PathLike[str] | None = None, *, levels: Sequence[float] | None = None
    ) -> None:
        requested_levels = DEFAULT_LEVELS if levels is None else parse_levels(levels)
        self.journal = EventJournal(path, requested_levels)
        if levels is not None and requested_levels != self.state.levels:
            raise InputError(f"{path} already asks for the levels {self.state.levels}.")
        self._default_title = "Untitled study"
        self.sources: list[Path] = []
        self.notes: list[str] = []

    def __repr__(self) -> str:
        state = self.state
        seed_count = sum(question.is_seed for question in state.questions.values())
        sizes = (
            f"{format_count(len(state.experts), 'expert')}, "
            f"{format_count(len(state.questions), 'question')}"
        )
        return "\n".join(
            [f"<Study {self.title!r}: {sizes}, {seed_count} of them seeds>", *self.notes]
        )

    @property
    def title(self) -> str:
        """The title that `configure` set, or else the file name without its extension."""
        return self.state.title or (self.path.stem if self.path else self._default_title)

    @property
    def levels(self) -> tuple[float, ...]:
        """The percentile levels that experts assess, as probabilities."""
        return self.state.levels

    @property
    def settings(self) -> AnalysisSettings:
        """The analysis settings that `configure` stored, from `weights` to `show_corrected`."""
        return self.get_current_state().settings

    @property
    def questions(self) -> dict[str, Question]:
        """The questions by id, in their listed order."""
        return dict(self.journal.get_current_state().questions)

    @property
    def groups(self) -> dict[str, QuestionGroup]:
        """The groups and grids, by id."""
        return dict(self.journal.get_current_state().groups)

    @property
    def derived(self) -> dict[str, DerivedQuantity]:
        """The derived quantities, by id."""
        return dict(self.journal.get_current_state().derived)

    @property
    def sections(self) -> dict[str, str]:
        """Each section's background, by its name."""
        return dict(self.journal.get_current_state().sections)

    @property
    def images(self) -> dict[str, bytes]:
        """The stored images, by the name that Markdown uses."""
        return dict(self.journal.get_current_state().images)

    @property
    def experts(self) -> list[str]:
        """The experts' ids, in the order in which they joined."""
        return list(self.journal.get_current_state().experts)

    @property
    def tags(self) -> dict[str, tuple[str, ...]]:
        """The tags of each expert who has any, by expert id."""
        return {
            expert_id: tags
            for expert_id, tags in self.journal.get_current_state().tags.items()
            if tags
        }

    @property
    def round(self) -> int:
        """The number of the latest round."""
        return self.journal.get_current_state().round

    @property
    def aliases(self) -> dict[str, str]:
        """Each expert's alias in anonymous output, by id. Only the facilitator should see this."""
        return compute_expert_aliases(self.journal.get_current_state())

    @property
    def state(self) -> StudyState:
        """The study's internal state, as it was last read."""
        return self.journal.state

    @property
    def path(self) -> Path | None:
        """The study's file, or None if it is held in memory."""
        return self.journal.path

    @path.setter
    def path(self, path: Path | None) -> None:
        self.journal.path = path

    @property
    def rescue_writer(self) -> RescueFileWriter:
        """The writer that saves the history elsewhere if the study's file loses events."""
        return self.journal.rescue_writer

    def refresh_state(self) -> StudyState:
        """Apply the events that other processes have written to the file, and return the state."""
        return self.journal.refresh_state()

    def get_current_state(self) -> StudyState:
        """Refresh and return the state. If the file is unreadable, warn and return the last state.

        The fallback lets the user save a copy of a study whose file has been lost.
        """
        return self.journal.get_current_state()

    def create_snapshot(self) -> StudyState:
        """Return a copy of the state as it was last read, which later changes do not affect."""
        return self.journal.create_snapshot()

    def transaction(self, *, create: bool = False) -> AbstractContextManager[StudyState]:
        """Group several changes atomically: either all of them are stored, or none is.

        Args:
            create: Whether to create the study file if it does not exist.

        Yields:
            The study's internal state.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> with study.transaction():
            ...     _ = study.add_question("depth"), study.add_question("flow")
            >>> list(study.questions)
            ['depth', 'flow']
        """
        return self.journal.transaction(create=create)

    def save_as(self, path: str | PathLike[str]) -> None:
        """Write the whole history to a new file, and store all later changes in that file.

        Args:
            path: The `.elicit` file to create. An existing file is never replaced.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> _ = study.add_question("depth", unit="m")
            >>> _ = study.answer("E1", "depth", (3, 10, 40))
            >>> study.save_as("saved-as.elicit")
            >>> ew.Study("saved-as.elicit").experts
            ['E1']
        """
        self.journal.save_as(path)

    def to_bytes(self) -> bytes:
        """Return the whole history as the contents of a .elicit file."""
        return database.serialize_as_study_file(self.get_current_state().events)

    def compute_question_and_answer_digest(self) -> str:
        """Return a hash of the questions and answers, ignoring their import time and source."""
        return format1.compute_question_and_answer_digest(self.state.levels, self.state.events)

    def copy(self) -> Study:
        """Copy the study, with its whole history, into memory.

        Returns:
            An independent `Study` that has no file.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> _ = study.add_question("depth", unit="m")
            >>> _ = study.answer("E1", "depth", (3, 10, 40))
            >>> _ = study.copy().add_expert("E2")
            >>> study.experts
            ['E1']
        """
        self.get_current_state()
        duplicate = Study()
        duplicate.journal.state = self.create_snapshot()
        duplicate._default_title = self.title
        duplicate.notes = list(self.notes)
        return duplicate

    @classmethod
    def create_for_corrected_answers(cls, state: StudyState, corrected_by: str) -> Study:
        """Create an in-memory study with the questions, experts, texts and settings of `state`.

        It has no answers, and each question that yields percentiles becomes a percentile question.
        `corrected_by` names the correction method whose answers it will hold.
        """
        study = cls(levels=state.levels)
        copied_fields = ("order", "feedback", "briefing", "background", "settings")
        setup: list[events.StudyEvent] = [
            events.StudyConfigured(**{name: getattr(state, name) for name in copied_fields}),
            events.StudyConfigured(corrected_by=corrected_by),
            *(events.ImageSavedOrRemoved(*image) for image in state.images.items()),
            *(events.SectionSavedOrRemoved(*section) for section in state.sections.items()),
            *(
                events.QuestionSaved.from_question(question.to_percentile_question())
                for question in state.questions.values()
            ),
            *map(events.GroupSaved, state.groups.values()),
            *map(events.DerivedQuantitySaved, state.derived.values()),
            *map(events.ExpertAdded, state.experts),
            *(events.ExpertTagged(*tagged) for tagged in state.tags.items()),
            *(
                events.TextReleasedOrWithheld(*free_text, copy)
                for free_text, copy in state.released.items()
            ),
            *(events.NameKeptInOutputToggled(*match, True) for match in sorted(state.kept_names)),
            *(
                events.ExclusionAdded("expert", *exclusion)
                for exclusion in state.excluded["expert"].items()
            ),
            *(
                events.ExclusionAdded("question", *exclusion)
                for exclusion in state.excluded["question"].items()
            ),
        ]
        with study.transaction():
            for event in setup:
                study.journal.append_event(event)
        return study

    def percentiles(self, round: int | None = None) -> pd.DataFrame:
        """Return the effective answers as percentiles, for the question kinds that yield them.

        Args:
            round: The round number, by default the latest. Earlier answers carry over.

        Returns:
            A DataFrame with a row per answered (expert, question) and a column per level.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> _ = study.add_question("depth", unit="m")
            >>> _ = study.answer("E1", "depth", (3, 10, 40))
            >>> study.percentiles().loc["E1", "depth"].tolist()
            [3.0, 10.0, 40.0]
        """

        state = self.get_current_state()
        answers, values = [], []
        for effective in state.iter_effective_answers(round):
            if effective.kind_definition.takes_percentiles and effective.matches_question_format(
                state.questions[effective.question]
            ):
                values.append(effective.value)
            elif effective.kind_definition.gives_percentiles and state.get_valid_answer(
                effective.expert, effective.question, round
            ):
                values.append(state.compute_percentiles(effective.question, effective.value))
            else:
                continue
            answers.append(effective)
        index = pd.MultiIndex.from_arrays(
            [[answer.expert for answer in answers], [answer.question for answer in answers]],
            names=["expert", "question"],
        )
        return pd.DataFrame(values, index=index, columns=list(state.levels), dtype=float)

    def history(self) -> pd.DataFrame:
        """Return every recorded answer, including drafts and skips, in the current ids and units.

        Returns:
            A DataFrame with a row per answer, oldest first.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> _ = study.add_question("depth", unit="m")
            >>> _ = study.answer("E1", "depth", (3, 10, 40))
            >>> _ = study.answer("E1", "depth", (4, 10, 30))
            >>> study.history()["value"].tolist()
            [(3.0, 10.0, 40.0), (4.0, 10.0, 30.0)]
        """

        state = self.get_current_state()
        answers = [
            *state.retired_answers,
            *(answer for history in state.answers.values() for answer in history),
        ]
        answers.sort(key=lambda answer: answer.time)
        return pd.DataFrame(answers, columns=list(Answer._fields))
