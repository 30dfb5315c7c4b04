"""The Prepare tab's list of experts."""

import re
from functools import partial

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.study.values import normalize_id, remove_case_accents_and_spaces
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage


class ExpertListEditor:
    """Lists the study's experts, with controls to add, rename, tag and remove them."""

    def __init__(self, page: FormPage) -> None:
        self._page, self._study = page, page.study

    def compose(self) -> list[Block]:
        page = self._page
        add_form: list[Block] = [
            page.create_field("names", "Names", hint="One on each line", rows=3)
        ]
        label = "Add experts"
        if similar_pairs := self._describe_similar_name_pairs():
            label = "Add them as different people"
            add_form.append(
                Text(f"These look like the same name: {format_list(similar_pairs)}.", "warning")
            )
        add_form += [
            HorizontalContainer(
                "add",
                [
                    page.create_button(
                        "add experts", label, self._add_typed_experts, "names", primary=True
                    )
                ],
            )
        ]
        items: list[Block] = [
            self._compose_expert_row(expert_id) for expert_id in self._study.state.experts
        ]
        return [
            StyledContainer("adding", "card", add_form + page.build_message_blocks("names")),
            StyledContainer("experts", "list", items),
        ]

    def _parse_typed_names(self) -> list[str]:
        lines = map(normalize_id, self._page.unsaved_text.get("names", "").splitlines())
        return [name for name in dict.fromkeys(lines) if name]

    def _describe_similar_name_pairs(self) -> list[str]:
        """Describe each pair of a typed name and another name that differ only in spelling."""
        state = self._study.state
        seen, pairs = {remove_case_accents_and_spaces(name): name for name in state.experts}, []
        for name in self._parse_typed_names():
            other = seen.setdefault(remove_case_accents_and_spaces(name), name)
            if other != name and name not in state.experts:
                pairs.append(f"“{other}” and “{name}”")
        return pairs

    def _add_typed_experts(self) -> None:
        if not (names := self._parse_typed_names()):
            raise InputError("Type a name first.")
        with self._study.transaction() as state:
            new_names = [name for name in names if name not in state.experts]
            for name in new_names:
                self._study.add_expert_without_validation(name)
        self._page.discard_unsaved_text("names")
        self._page.show_message("names", f"{format_count(len(new_names), 'expert')} added.")

    def _compose_expert_row(self, expert_id: str) -> StyledContainer:
        page, state, row_id = self._page, self._study.state, f"expert {expert_id}"
        field = page.create_field(f"{row_id}\t", f"Name of {expert_id}", expert_id)
        answer_count = sum(
            state.get_valid_answer(expert_id, question_id) is not None
            for question_id in state.questions
        )
        details = [format_count(answer_count, "answer")]
        if state.consent:
            details.append(
                "has consented" if state.has_consented(expert_id) else "has not consented"
            )
        rename, remove = (
            partial(self._rename_expert, expert_id, field.text),
            partial(self._remove_expert, expert_id),
        )
        stored, hint = ", ".join(state.tags.get(expert_id, ())), "Tags, such as geology, industry"
        tags_field = page.create_field(
            f"tags {expert_id}",
            f"Tags of {expert_id}",
            stored,
            partial(self._save_tags, expert_id),
            hint=hint,
        )
        is_renamed = normalize_id(field.text) != expert_id
        blocks: list[Block] = [
            field,
            page.create_button(
                f"rename {expert_id}",
                "Rename",
                rename,
                row_id,
                primary=is_renamed,
                name=f"Rename {expert_id}",
            ),
            page.create_button(
                f"dismiss {expert_id}", "Remove", remove, row_id, name=f"Remove {expert_id}"
            ),
            tags_field,
            Text(" · ".join(details), "quiet"),
        ]
        return StyledContainer(
            row_id,
            "expert-row",
            [
                HorizontalContainer("line", blocks),
                *page.build_message_blocks(row_id),
                *page.build_message_blocks(tags_field.id),
            ],
        )

    def _save_tags(self, expert_id: str, text: str) -> None:
        self._study.tag_expert(expert_id, [tag for tag in re.split("[,;]", text) if tag.strip()])

    def _rename_expert(self, old_id: str, new_id: str) -> None:
        if normalize_id(new_id) == old_id:
            raise InputError("Type the new name in the field first.")
        self._study.rename_expert(old_id, new_id)
        self._page.discard_unsaved_text(f"expert {old_id}\t")
        self._page.show_message(
            f"expert {normalize_id(new_id)}", "Renamed. Files sent under the old name still merge."
        )

    def _remove_expert(self, expert_id: str) -> None:
        """Remove `expert_id` from the study, or raise `InputError` if the expert has answers."""
        if self._study.get_current_state().has_answered(expert_id):
            raise InputError(
                f"{expert_id} has answers, so they stay. You can exclude them under Progress."
            )
        self._study.remove_expert(expert_id)
