"""The view of the panel's shared answers to one question, as one expert may see them."""

from dataclasses import dataclass
from typing import Any, Self

from elicit_widgets.question_views.answer_form import AnswerForm
from elicit_widgets.study.anonymization.aliases import compute_expert_aliases
from elicit_widgets.study.operations.releases import get_discussion_notes
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block, CollapsibleSection, StyledContainer, Table, Text
from elicit_widgets.ui.markdown import MarkdownAssetStore
from elicit_widgets.ui.plot import Plot


def build_shared_view_cache_key(
    state: StudyState, expert: str | None, question_id: str
) -> tuple[Any, ...]:
    """Return every input of the `SharedAnswersView` for `expert` and `question_id`, as a key."""
    if not (answers := state.get_shared_answers(expert, question_id)):
        return ()
    return (
        expert,
        state.round,
        answers,
        state.questions[question_id],
        state.discussion.get(question_id),
        dict(state.released),
        dict(state.excluded["expert"]),
        list(state.experts),
    )


@dataclass(frozen=True)
class SharedAnswersView:
    """The plot and blocks that show an expert the panel's shared answers to one question.

    It includes no pool, because the pool's weights would leak information about the truths.
    """

    plot: Plot
    blocks: list[Block]
    assets: MarkdownAssetStore

    @classmethod
    def from_form(cls, form: AnswerForm) -> Self | None:
        """Build the view for the question and expert of `form`, or None if nothing is shared."""
        state, question = form.state, form.question
        shared = {
            shared_answer.expert: shared_answer
            for shared_answer in state.get_shared_answers(form.expert, question.id)
        }
        if not shared:
            return None
        values, rationales, viewer_label = {}, [], ""
        for expert, label in compute_expert_aliases(state).items():
            answer = shared.get(expert)
            if not answer or expert in state.excluded["expert"]:
                continue
            if answer.find_validation_error(question, state.levels):
                continue
            if expert == form.expert:
                label = viewer_label = f"{label} (you)"
            values[label] = answer.value
            if released := state.get_released_text(
                ReleasableText(expert, question.id, answer.rationale)
            ):
                rationales.append([label, released])
        if not values:
            return None

        latest_round = max(answer.round for answer in shared.values())
        title = f"The panel in round {latest_round}" if state.round > 1 else "The panel's answers"
        if group := state.structure.find_group_of_question(question.id):
            title += f": {state.structure.build_member_labels(group)[question.id]}"
        plot, table = form.build_shared_answers_plot_and_table(title, values, viewer_label)
        assets = MarkdownAssetStore(state.images)
        blocks: list[Block] = [CollapsibleSection("numbers", "The same in numbers", [Table(table)])]
        if notes := state.get_released_text(get_discussion_notes(state, question.id)):
            heading = Text("From the discussion", "heading")
            blocks.append(
                StyledContainer(
                    "discussion", "card", [heading, assets.create_rich_text_block(notes)]
                )
            )
        if rationales:
            blocks.append(Table([["Who", "Reasoning"], *rationales], left_aligned=True))
        return cls(plot, blocks, assets)
