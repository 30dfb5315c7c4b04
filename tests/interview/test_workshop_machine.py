"""A stateful test of a facilitator's actions against several experts' tabs in a room.

`SimulatedTab` follows the browser's protocol: it stamps each edit with the displayed form, queues
commands while offline, and resends its unsaved edits after a reload.
"""

from collections import Counter
from itertools import count

import pytest
from msgspec.structs import replace
from numpy.random import default_rng

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.interview.stale_edits import hash_content
from elicit_widgets.ui import commands
from elicit_widgets.ui.form_content import FormValues
from tests.helpers.screens import get_button_commands, get_screen_text

METRES_PER_UNIT = {"m": 1, "km": 1000}
EXPERT_COUNT, QUESTION_COUNT, STEP_COUNT = 3, 4, 70


class SimulatedTab:
    """One expert's browser tab. `screen` is the displayed screen, which is stale while offline."""

    def __init__(self, study, expert_id):
        self.session = InterviewSession(study, expert_id)
        self.screen, self.is_online = self.session.screen, True
        self.queue, self.preview = [], None
        self.known_hashes = {}  # by semantic revision

    def send_command(self, command):
        self.queue.append(command)

    def type_content(self, content, is_final):
        form = self.screen.form
        hashes = self.known_hashes.setdefault(form.semantic_revision, [hash_content(form.content)])
        hashes.append(hash_content(content))
        edit = commands.EditAnswer(
            form.question,
            content,
            final=is_final,
            semantic_revision=form.semantic_revision,
            round=form.round,
            is_delayed=not self.is_online,
            known_hashes=tuple(hashes),
        )
        self.preview = None if is_final else edit
        self.send_command(edit)

    def commit_preview(self):
        if self.preview:
            self.send_command(replace(self.preview, final=True))
        self.preview = None

    def exchange_messages(self):
        """Deliver the queued commands, and return the edits among them."""
        if not self.is_online:
            return []
        queue, self.queue = self.queue, []
        for command in [*queue, commands.RetrySavesAndReload()]:
            self.session._idle_refresh_count = 0  # no time passes
            self.screen = self.session.handle_command(command)
        if not self.preview:
            self.known_hashes.clear()
        return [command for command in queue if isinstance(command, commands.EditAnswer)]


class WorkshopMachine:
    """Applies random actions, and compares the study and the screens with a reference model.

    Each edit has a unique rationale, which identifies it in the study and in any notice.
    """

    def __init__(self, seed):
        self.rng, self.serial_numbers, self.coverage = default_rng(seed), count(1), Counter()
        self.study = study = ew.Study()
        for index in range(QUESTION_COUNT):
            study.add_question(f"q{index}", "How far?", unit="m", truth=None if index else 0.5)
        study.open_questions("q0")
        self.tabs = [SimulatedTab(study, f"E{index}") for index in range(EXPERT_COUNT)]
        self.typed_edits = {}  # by rationale: (tab index, question index, round, metres)
        self.asked_anew_revisions = [-1] * QUESTION_COUNT

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    @property
    def question_ids(self):
        return list(self.study.state.questions)

    def get_question_index(self, semantic_revision):
        versions = [self.study.state.versions[question_id] for question_id in self.question_ids]
        return next(
            index
            for index, history in enumerate(versions)
            if any(version.since == semantic_revision for version in history)
        )

    def get_displayed_index(self, tab):
        return tab.screen.form and self.get_question_index(tab.screen.form.semantic_revision)

    def type_answer(self, tab, *, is_final=None):
        form = tab.screen.form
        if not form or not form.editable:
            return
        number = next(self.serial_numbers)
        values = (number, number + 1.5, number + 4 if self.rng.random() < 0.8 else None)
        unit_size = METRES_PER_UNIT[form.spec["unit"]]
        metres = [value and value * unit_size for value in values]
        rationale, question_index = f"<{number}>", self.get_displayed_index(tab)
        self.typed_edits[rationale] = self.tabs.index(tab), question_index, form.round, metres
        if is_final is None:
            is_final = not tab.is_online or self.rng.random() < 0.6
        tab.type_content(FormValues(values, (), True, rationale), is_final)

    def pause_typing(self, tab):
        tab.commit_preview()

    def toggle_network(self, tab):
        tab.commit_preview()
        self.deliver_commands(tab)
        tab.is_online = not tab.is_online

    def reload_tab(self, tab):
        tab.commit_preview()
        edits = [command for command in tab.queue if isinstance(command, commands.EditAnswer)]
        tab.session.commit_active_edit()
        expert_id = list(self.study.state.experts)[self.tabs.index(tab)]
        tab.session, tab.is_online = InterviewSession(self.study, expert_id), True
        tab.queue = [replace(edit, is_delayed=True) for edit in edits]

    def press_navigation_button(self, tab):
        buttons = get_button_commands(tab.screen)
        if button_ids := sorted({"next", "back", "follow", "confirm", "acknowledge"} & {*buttons}):
            tab.commit_preview()
            self.deliver_commands(tab)
            tab.send_command(buttons[self.choose(button_ids)])

    def deliver_commands(self, tab):
        """Check that the last edit of each form is stored where it was typed, or is shown back."""
        edits = tab.exchange_messages()
        for edit in {edit.semantic_revision: edit for edit in edits if edit.final}.values():
            rationale = edit.content.rationale
            tab_index, question_index, round, _ = self.typed_edits[rationale]
            state, question_id = self.study.state, self.question_ids[question_index]
            expert_id = list(state.experts)[tab_index]
            is_accepted = (
                not state.is_question_closed(question_id)
                and not state.is_truth_revealed(expert_id, question_id)
                and edit.semantic_revision >= self.asked_anew_revisions[question_index]
            )
            history = state.answers.get((expert_id, question_id), [])
            if is_accepted:
                assert (rationale, round) in [(entry.rationale, entry.round) for entry in history]
                self.coverage["earlier round"] += round < state.round
                is_converted = edit.semantic_revision != state.semantic_revisions[question_id]
                self.coverage["converted"] += is_converted
            else:
                assert rationale in get_screen_text(tab.screen)
                assert rationale not in [entry.rationale for entry in history]
                self.coverage["rejected"] += 1

    def run_facilitator_action(self):
        """Run a random action, and return the index of its question and any expected notice."""
        study, index = self.study, self.rng.integers(QUESTION_COUNT)
        question, number = (
            study.state.questions[self.question_ids[index]],
            next(self.serial_numbers),
        )
        actions = "open open open open close reword convert anew reveal share round rename"
        match self.choose(actions.split()):
            case "open":
                study.open_questions(question.id)
            case "close":
                study.close_questions(question.id)
            case "reword":
                study.edit_question(question.id, text=f"How far, {number}?", answers="keep")
                return index, "The facilitator"
            case "convert":
                unit = "km" if question.unit == "m" else "m"
                factor = METRES_PER_UNIT[question.unit] / METRES_PER_UNIT[unit]
                study.edit_question(question.id, unit=unit, answers="convert", factor=factor)
                return index, "The facilitator"
            case "anew":
                self.asked_anew_revisions[index] = study.state.revision
                study.edit_question(question.id, answers="ask-again")
                return index, "asking this anew"
            case "reveal":
                study.reveal_to_all(self.question_ids[0])
            case "share" if index and study.state.list_shareable_answers(question.id):
                study.share(question.id)
            case "round":
                study.open_round()
            case "rename":
                study.rename_question(question.id, f"renamed {number}")
                study.rename_expert(self.choose(list(study.state.experts)), f"Expert {number}")
        return index, ""

    def check_facilitator_step(self):
        state = self.study.state
        previous_request = state.navigation_request
        online_tabs = [tab for tab in self.tabs if tab.is_online]
        previous_indices = [self.get_displayed_index(tab) for tab in online_tabs]
        previous_round = state.round
        edited_index, expected_notice = self.run_facilitator_action()
        for tab, previous_index in zip(online_tabs, previous_indices, strict=True):
            previous_form = tab.screen.form
            # This keystroke is in transit, so the session learns of the facilitator's action first.
            is_racing = not tab.preview and self.rng.random() < 0.2
            if is_racing:
                tab.session.handle_command(commands.RetrySavesAndReload())
                self.type_answer(tab, is_final=False)
            self.deliver_commands(tab)
            index, is_editable = self.get_displayed_index(tab), False
            if previous_form:
                is_editable = tab.session.answer_buffer.can_edit(self.question_ids[previous_index])
            if tab.preview and is_editable:
                assert index == previous_index
            if expected_notice and index == previous_index == edited_index:
                assert expected_notice in get_screen_text(tab.screen)
            if state.navigation_request != previous_request and state.round == previous_round:
                self.check_navigation(tab, previous_form, previous_index, is_editable)
            if tab.preview and (not is_editable or expected_notice):
                tab.commit_preview()  # the browser shows new fields only once typing has paused
                self.deliver_commands(tab)

    def check_navigation(self, tab, previous_form, previous_index, is_editable):
        requested_index = self.question_ids.index(self.study.state.requested_question_id)
        index = self.get_displayed_index(tab)
        if previous_index == requested_index:
            assert index == requested_index
        elif not is_editable and tab.preview:
            return  # the move follows the rejection of the edit
        elif not is_editable or (previous_form.content.finished and not tab.preview):
            assert index == requested_index
            self.coverage["moved"] += 1
        else:
            assert index == previous_index
            offered_id = get_button_commands(tab.screen)["follow"].question
            assert offered_id == self.question_ids[requested_index]
            self.coverage["offered"] += 1

    def check_attribution(self):
        """Check the expert, question and unit of every stored answer, and its earliest round."""
        state, first_rounds = self.study.state, {}
        for (expert_id, question_id), history in state.answers.items():
            unit_size = METRES_PER_UNIT[state.questions[question_id].unit]
            for answer in history:
                tab_index, question_index, round, metres = self.typed_edits[answer.rationale]
                assert expert_id == list(state.experts)[tab_index]
                assert question_id == self.question_ids[question_index]
                assert first_rounds.setdefault(answer.rationale, answer.round) == round
                stored_metres = [value and value * unit_size for value in answer.value]
                assert stored_metres == pytest.approx(metres)

    def run_step(self):
        if self.rng.random() < 0.35:
            self.check_facilitator_step()
        else:
            actions = [self.type_answer] * 4 + [self.pause_typing, self.press_navigation_button]
            tab = self.choose(self.tabs)
            self.choose([*actions, self.toggle_network, self.reload_tab])(tab)
            self.deliver_commands(tab)
        self.check_attribution()


def test_facilitator_actions_lose_no_input_and_move_only_finished_experts():
    coverage = Counter()
    for seed in range(8):
        machine = WorkshopMachine(seed)
        for _ in range(STEP_COUNT):
            machine.run_step()
        coverage += machine.coverage
    assert set(coverage) == {"moved", "offered", "rejected", "converted", "earlier round"}
