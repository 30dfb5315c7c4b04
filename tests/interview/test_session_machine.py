"""A stateful test that checks random commands against a reference model of the expert's answers.

Two studies receive the same commands. They differ only in the truths that are not yet revealed.
"""

import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.ui import commands
from tests.helpers.screens import (
    enter_answer,
    get_button_commands,
    get_screen_text,
    integrate_curve,
    parse_answer_table,
    serialize_screen,
)

TRUTHS = {"a": 12.5, "b": 61.5, "c": 30.5}
OTHER_TRUTHS = {"a": 900.0, "b": 0.5, "c": -7.0}
PERCENTILE_IDS = [*TRUTHS, "target"]
INCREASING_VALUES = (
    st.lists(st.integers(1, 99), min_size=3, max_size=3, unique=True).map(sorted).map(tuple)
)
ANY_FIELDS = st.tuples(*[st.one_of(st.none(), st.integers(1, 99))] * 3)
PROBABILITIES = st.tuples(*[st.sampled_from([None, 0.2, 0.8])] * 2)


class ExpectedAnswer(NamedTuple):
    """The reference model of one answer: its form fields, effective value and unadjusted value."""

    fields: tuple = ()
    effective: tuple | None = None
    unadjusted: tuple | None = None
    skipped: bool = False

    def apply_edit(self, fields, finished, is_what_if):
        if not any(fields):
            return ExpectedAnswer(skipped=self.skipped)
        if fields == self.fields:
            return self
        if not finished:
            return self._replace(fields=fields, skipped=False)
        # Generated edits are never roundings of a correction, which test_session.py covers.
        adopted = self.unadjusted != self.effective and fields == self.effective and not is_what_if
        return ExpectedAnswer(fields, fields, self.unadjusted if adopted else fields)


def to_fields(value):
    return tuple(value.values()) if isinstance(value, dict) else value


class SessionStateMachine(RuleBasedStateMachine):
    """Sends the same random commands to two sessions, and compares them with the reference
    model.
    """

    timing = ""

    @initialize(is_prefilled=st.booleans())
    def create_studies(self, is_prefilled):
        self.directory = Path(tempfile.mkdtemp())
        study = ew.Study()
        study.add_question("a", scale="log", truth=TRUTHS["a"])
        study.add_question("b", unit="%", bounds=(0, 100), truth=TRUTHS["b"])
        study.add_question("c", truth=TRUTHS["c"])
        study.add_question("target")
        study.add_question("ranges", cuts=[5])
        study.configure(title="Wells", feedback=self.timing)
        self.answers = dict.fromkeys(study.questions, ExpectedAnswer())
        for name in PERCENTILE_IDS if is_prefilled else ():  # so that short runs reach the feedback
            self.answers[name] = ExpectedAnswer(*[study.answer("E1", name, (10, 20, 40)).value] * 3)
        other_study = study.copy()
        for name, truth in OTHER_TRUTHS.items():
            other_study.edit_question(name, truth=truth)
        self.paths = [self.directory / name / "s.elicit" for name in ("one", "other")]
        for source, path in zip((study, other_study), self.paths, strict=True):
            path.parent.mkdir()
            source.save_as(path)
        self.locked, self.is_file_missing, self.is_dragging = set(), False, False
        self.reload_sessions()

    def teardown(self):
        shutil.rmtree(getattr(self, "directory", ""), ignore_errors=True)

    @property
    def screen(self):
        return self.sessions[0].screen

    @property
    def current_question_id(self):
        return self.screen.form and self.screen.form.question

    @property
    def visible_answers(self):
        return self.answers | (self.what_if_answers or {})

    def send_command(self, command):
        self.is_dragging = False
        for session in self.sessions:
            session.handle_command(command)

    def record_change(self, question_id, after, gesture=None):
        before = self.visible_answers[question_id]
        if after == before:
            return
        stack = self.prune_undo_stack()
        if gesture and stack and stack[-1][:2] == (question_id, gesture):
            before = stack.pop()[2]
        if after != before:
            stack.append((question_id, gesture, before, after))
        (self.answers if self.what_if_answers is None else self.what_if_answers)[question_id] = (
            after
        )

    def prune_undo_stack(self):
        """Drop the top undo entries whose answer is locked or has changed, and return the stack."""
        stack = self.undo_stack if self.what_if_answers is None else self.what_if_undo_stack
        while stack:
            question_id, _, _, after = stack[-1]
            if self.visible_answers[question_id] == after and (
                self.what_if_answers is not None or question_id not in self.locked
            ):
                break
            stack.pop()
        return stack

    def edit_answer(self, fields, gesture, final):
        is_complete = None not in fields and fields[0] < fields[1] < fields[-1]
        finished = is_complete or self.current_question_id == "ranges"
        expected = self.visible_answers[self.current_question_id].apply_edit(
            fields, finished, self.what_if_answers is not None
        )
        self.record_change(self.current_question_id, expected, gesture)
        for session in self.sessions:
            enter_answer(session, *fields, gesture=gesture or "", final=final)
        self.is_dragging = not final

    def can_type(self):
        return self.current_question_id and self.screen.form.editable and not self.is_dragging

    @precondition(can_type)
    @rule(
        fields=INCREASING_VALUES | ANY_FIELDS,
        probabilities=PROBABILITIES,
        gesture=st.sampled_from([None, "typing"]),
    )
    def type_values(self, fields, probabilities, gesture):
        self.edit_answer(
            probabilities if self.current_question_id == "ranges" else fields, gesture, final=True
        )

    @precondition(lambda self: self.can_type() and self.current_question_id != "ranges")
    @rule(fields=INCREASING_VALUES)
    def drag_values(self, fields):
        self.edit_answer(fields, None, final=False)

    def list_buttons(self):
        return sorted(get_button_commands(self.screen))

    @rule(data=st.data())
    def press_any_button(self, data):
        button = data.draw(st.sampled_from(self.list_buttons()))
        self.press_button(button)

    @precondition(lambda self: {"adopt", "lock", "give-up"} & set(self.list_buttons()))
    @rule(data=st.data())
    def press_rare_button(self, data):
        rare = sorted({"adopt", "lock", "give-up"} & set(self.list_buttons()))
        self.press_button(data.draw(st.sampled_from(rare)))

    def press_button(self, button):
        question_id, command = self.current_question_id, get_button_commands(self.screen)[button]
        if button in ("skip", "withdraw"):
            self.record_change(question_id, ExpectedAnswer(skipped=True))
        elif button == "adopt":
            corrected = parse_answer_table(self.screen)["Corrected"]
            self.record_change(
                question_id,
                ExpectedAnswer(corrected, corrected, self.answers[question_id].unadjusted),
            )
        elif button == "give-up":
            self.record_change(
                question_id, ExpectedAnswer(*[self.answers[question_id].unadjusted] * 3)
            )
        elif button == "undo" and (stack := self.prune_undo_stack()):
            undone, _, before, _ = stack.pop()
            (self.answers if self.what_if_answers is None else self.what_if_answers)[undone] = (
                before
            )
        elif button == "lock" and not self.is_file_missing:
            self.expect_lock(question_id)
            command = commands.LockAndRevealTruths(command.question, confirmed_ids=list(TRUTHS))
        self.send_command(command)

    def expect_lock(self, current_id):
        answered = {
            seed_id
            for seed_id in TRUTHS
            if self.answers[seed_id].fields == self.answers[seed_id].effective
        }
        if self.timing == "after-each":
            answered &= {current_id} if current_id else answered
        elif not all(seed_id in answered or self.answers[seed_id].skipped for seed_id in TRUTHS):
            return  # an unfinished drag was stored as a draft just before the lock
        for question_id in answered - self.locked:
            ew.Study(self.paths[1]).edit_question(question_id, truth=TRUTHS[question_id])
        self.locked |= answered

    @rule(question=st.sampled_from([*PERCENTILE_IDS, "ranges", None]))
    def go_to_question(self, question):
        self.send_command(commands.GoToQuestion(question))

    @rule(method=st.sampled_from(list(METHODS)))
    def choose_method(self, method):
        self.send_command(commands.SetCorrectionMethod(method))

    @rule()
    def toggle_what_if(self):
        self.send_command(commands.SetUnsavedPreviewMode(self.what_if_answers is None))
        self.what_if_answers, self.what_if_undo_stack = (
            {} if self.what_if_answers is None else None,
            [],
        )

    @precondition(lambda self: not self.is_file_missing and not self.is_dragging)
    @rule()
    def reload_sessions(self):
        self.sessions = [InterviewSession(ew.Study(path), "E1") for path in self.paths]
        self.what_if_answers, self.undo_stack, self.what_if_undo_stack = None, [], []

    @precondition(lambda self: not self.is_file_missing and not self.is_dragging)
    @rule(question_id=st.sampled_from(PERCENTILE_IDS), values=INCREASING_VALUES)
    def write_from_another_connection(self, question_id, values):
        if question_id not in self.locked:
            for path in self.paths:
                ew.Study(path).answer("E1", question_id, values)
            self.answers[question_id] = ExpectedAnswer(values, values, values)
            self.send_command(commands.RetrySavesAndReload())
            self.prune_undo_stack()

    @rule()
    def toggle_file_missing(self):
        for path in self.paths:
            moved_path = path.with_name("away")
            moved_path.rename(path) if self.is_file_missing else path.rename(moved_path)
        self.is_file_missing = not self.is_file_missing
        self.send_command(commands.GoToQuestion(self.current_question_id))

    @invariant()
    def check_screen_is_independent_of_unrevealed_truths(self):
        assert serialize_screen(self.screen) == serialize_screen(self.sessions[1].screen)

    @invariant()
    def check_fields_table_and_curve_agree(self):
        if not self.current_question_id:
            return
        screen, expected = self.screen, self.visible_answers[self.current_question_id]
        assert screen.form.content.value == expected.fields
        assert screen.form.editable == (
            self.what_if_answers is not None or self.current_question_id not in self.locked
        )
        assert (
            ("What if" in screen.banner)
            == (self.what_if_answers is not None)
            == screen.form.what_if
        )
        if self.current_question_id == "ranges":
            return
        rows = parse_answer_table(screen)
        answers = [values for name, values in rows.items() if name != "Corrected"]
        assert answers == [
            value for value in dict.fromkeys([expected.unadjusted, expected.effective]) if value
        ]
        assert ("was adopted" in get_screen_text(screen)) == (
            expected.unadjusted != expected.effective
        )
        assert ("answer" in screen.plots) == bool(rows)
        for name, values in rows.items():
            assert integrate_curve(screen, name, values) == pytest.approx([0.45] * 2, abs=0.003)

    @invariant()
    def check_miss_counts_use_unadjusted_answers(self):
        unadjusted = {
            question_id: self.visible_answers[question_id].unadjusted
            for question_id in self.locked
            if self.visible_answers[question_id].unadjusted
        }
        misses = sum(
            not values[0] <= TRUTHS[question_id] <= values[-1]
            for question_id, values in unadjusted.items()
        )
        counts = re.findall(r"(\d+) of (\d+) true values? fell", get_screen_text(self.screen))
        if unadjusted and self.current_question_id != "ranges":
            assert counts == [(str(misses), str(len(unadjusted)))]
            stated_curve = self.screen.plots["calibration"].series[2]
            assert len(stated_curve.y) == 2 * len(unadjusted) + 2
        else:
            assert not counts
        assert ("The true value is" in get_screen_text(self.screen)) == (
            self.current_question_id in self.locked
        )

    @invariant()
    def check_status_matches_file(self):
        path = self.paths[0].with_name("away") if self.is_file_missing else self.paths[0]
        state, stored = ew.Study(path).state, {}
        for question_id in self.answers:
            latest, effective, unadjusted = (
                to_fields(answer and answer.value)
                for answer in (
                    get_answer("E1", question_id)
                    for get_answer in (
                        state.get_latest_answer,
                        state.get_valid_answer,
                        state.get_uncorrected_answer,
                    )
                )
            )
            stored[question_id] = ExpectedAnswer(
                latest or (),
                effective,
                unadjusted,
                state.get_answer_status("E1", question_id) == "skipped",
            )
        assert state.revealed.get("E1", set()) == self.locked
        assert self.screen.saved or self.is_file_missing or self.is_dragging
        if self.screen.saved:
            assert stored == self.answers
        if self.screen.status.text.startswith("Saved"):
            assert (
                stored[self.current_question_id] == self.visible_answers[self.current_question_id]
            )
        if (
            self.current_question_id
            and self.what_if_answers is None
            and stored[self.current_question_id] != self.answers[self.current_question_id]
        ):
            assert self.screen.status.text in ("Saving…", "Not saved yet. Trying again.")


@pytest.mark.parametrize("timing", ["at-end", "after-each", "never"])
def test_session_matches_reference_model(timing):
    machine = type("SessionStateMachine", (SessionStateMachine,), {"timing": timing})
    run_state_machine_as_test(machine, settings=settings(max_examples=25, stateful_step_count=40))
