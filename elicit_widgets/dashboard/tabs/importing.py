"""The Import tab, which shows how each file was parsed and previews the merge."""

from elicit_widgets.dashboard.importing.file_cards import FileCardList
from elicit_widgets.dashboard.importing.merge_preview import MergePreviewCard
from elicit_widgets.dashboard.importing.session import ImportSession
from elicit_widgets.dashboard.importing.undo import UndoControls
from elicit_widgets.errors import InputError, format_error_message
from elicit_widgets.formats.import_batch import MAX_FILE_BYTES
from elicit_widgets.formats.sources import STUDY_SUFFIXES, TABLE_SUFFIXES
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import (
    Block,
    HorizontalContainer,
    Text,
)
from elicit_widgets.ui.commands import UploadChunk
from elicit_widgets.ui.form_page import FormPage

_HELP_TEXT = (
    "You can import answer files, workbooks, form exports, tables, lists of questions and other "
    "studies. You will see a preview, and nothing changes until you apply it."
)


class ImportTab(FormPage):
    """Receives uploaded files, previews their merge into the study, and applies or undoes it."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._session = ImportSession(study)
        self._file_cards = FileCardList(self, self._session)
        self._preview_card = MergePreviewCard(self, self._session)
        self._undo_controls = UndoControls(self)

    def _receive_upload_chunk(self, chunk: UploadChunk) -> None:
        self._undo_controls.is_confirming = False
        self._session.receive_upload_chunk(chunk)

    def build_blocks(self) -> list[Block]:
        label = "Add more files" if self._session.uploads.paths else "Choose files"
        suffixes = (*TABLE_SUFFIXES, *STUDY_SUFFIXES)
        upload = self.create_file_input(
            "files",
            label,
            MAX_FILE_BYTES,
            suffixes,
            self._receive_upload_chunk,
            "top",
            multiple=True,
        )
        blocks: list[Block] = [Text(_HELP_TEXT, "quiet"), upload, *self.build_message_blocks("top")]
        if not self._session.uploads.paths:
            return blocks + self._undo_controls.build_blocks()
        try:
            preview = self._session.get_preview()
        except InputError as error:
            cancel = self.create_button("cancel", "Cancel", self._session.reset)
            return [
                *blocks,
                Text(format_error_message(error), "error"),
                HorizontalContainer("steps", [cancel]),
            ]
        return [
            *blocks,
            *self._file_cards.build_blocks(preview),
            self._preview_card.build_block(preview),
        ]
