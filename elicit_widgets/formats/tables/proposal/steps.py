"""Runs the steps of a proposal in order."""

from msgspec.structs import replace

from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.tables.mapping import TableMapping
from elicit_widgets.formats.tables.proposal import key_columns, names, user_choices, value_columns
from elicit_widgets.formats.tables.proposal.draft import MappingDraft
from elicit_widgets.formats.tables.table import Table


def propose_mapping(batch: ImportBatch, table: Table) -> TableMapping:
    """Return the mapping of `table`: the user's choices, completed from its headings and cells."""
    draft = MappingDraft(batch, table)
    key_columns.keep_one_column_per_field(draft)
    key_columns.confirm_status_time_and_round_columns(draft)
    value_columns.assign_bin_headings(draft)
    value_columns.confirm_or_find_level_column(draft)
    key_columns.assign_key_columns_by_cells(draft)
    if draft.find("level"):
        value_columns.assign_values_beside_level_column(draft)
    else:
        value_columns.assign_event_columns(draft)
    if draft.find("value"):
        names.name_value_columns(draft)
        names.assign_and_name_rationale_columns(draft)
        draft.heading_type = names.propose_heading_type(draft)
        key_columns.confirm_question_columns(draft)
        key_columns.confirm_expert_columns(draft)
        key_columns.assign_title_columns(draft)
        key_columns.assign_second_question_column(draft)
    else:
        key_columns.assign_question_list_ids(draft)
    columns = zip(draft.columns, table.headings, strict=True)
    mapping = replace(
        draft.mapping, columns=tuple(replace(column, heading=text) for column, text in columns)
    )
    mapping = user_choices.apply_typed_names(table, mapping, batch.options)
    has_names = any(mapping.columns[index].name for index in mapping.find_columns("value"))
    is_named_type = mapping.headings not in ("levels", "bins")
    return replace(mapping, headings="levels") if is_named_type and not has_names else mapping
