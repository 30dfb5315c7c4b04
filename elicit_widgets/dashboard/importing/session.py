"""The state that the Import tab's components share: uploads, selections and the preview."""

from pathlib import Path

from elicit_widgets.dashboard.importing.uploads import UploadStore
from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_choices import ImportOptions
from elicit_widgets.formats.merge.merge import PendingImport
from elicit_widgets.formats.merge.policy import ChangeKind, MergePolicy
from elicit_widgets.formats.merge.result import MergeResult
from elicit_widgets.study.study import Study
from elicit_widgets.ui.commands import UploadChunk


class ImportSession:
    """One import into `study`, from the first upload until it is applied or cancelled.

    Attributes:
        options: The options of the cached preview, with the prompts that it raised.
        preview_revision: The study's revision at the cached preview, or -1 if there is none.
        first_change_index: The index of the first change on the preview table's current page.
        first_column_indices: The first column on the current page of each table's grid.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self._initialize_state()

    def _initialize_state(self) -> None:
        self.uploads = UploadStore()
        self._selections: dict[str, str] = {}
        self._left_out_kinds: set[ChangeKind] = set()
        self.first_change_index = 0
        self.first_column_indices: dict[str, int] = {}
        self._invalidate_preview()

    def _invalidate_preview(self) -> None:
        self.options = ImportOptions(selections=dict(self._selections))
        self._pending_import: PendingImport | None = None
        self._preview: MergeResult | None = None
        self.preview_revision = -1

    def reset(self) -> None:
        """Delete the uploaded files and discard all selections."""
        self.uploads.delete_directory()
        self._initialize_state()

    def receive_upload_chunk(self, chunk: UploadChunk) -> None:
        self.uploads.write_chunk(chunk)
        if not chunk.has_more:
            self._invalidate_preview()

    def remove_files(self, paths: list[Path]) -> None:
        self.uploads.delete_files(paths)
        self._invalidate_preview()

    def set_selection(self, prompt_key: str, value: str) -> None:
        self._selections[prompt_key] = value
        self._invalidate_preview()

    def set_change_kind_taken(self, kind: ChangeKind, is_taken: bool) -> None:
        self._left_out_kinds = self._left_out_kinds - {kind} | (set() if is_taken else {kind})
        self._invalidate_preview()

    def get_preview(self) -> MergeResult:
        """Return the cached merge preview, recomputing it if the study has changed."""
        revision = self._study.state.revision
        if self._preview is None or self.preview_revision != revision:
            self._invalidate_preview()
            self._pending_import = PendingImport(
                self._study,
                self.uploads.paths,
                self.options,
                policy=MergePolicy(self._left_out_kinds),
            )
            self._preview = self._pending_import.preview_merge(self._study)
            self.preview_revision = revision
        return self._preview

    def apply_and_reset(self, displayed_revision: int) -> MergeResult:
        """Apply the import, unless its effect has changed since `displayed_revision`."""
        displayed_preview = self._preview
        with self._study.transaction() as state:
            if (
                displayed_revision != state.revision
                and displayed_preview
                and self.get_preview().to_rows() != displayed_preview.to_rows()
            ):
                raise InputError("The study has just changed. Check the list, and apply it again.")
            assert self._pending_import is not None
            result = self._pending_import.apply(self._study)
        self.reset()
        return result
