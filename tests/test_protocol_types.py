"""Tests of the generator of the TypeScript protocol types."""

from typing import Any, Literal

import pytest
from msgspec.inspect import type_info

from scripts.generate_protocol_types import format_type, generate_files


def test_generated_files_are_up_to_date():
    for path, expected in generate_files().items():
        assert path.read_text(encoding="utf-8") == expected, (
            f"{path.name} is stale. Run `python scripts/generate_protocol_types.py`."
        )


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (tuple[float | None, ...], "(number | null)[]"),
        (list[tuple[int, str]], "[number, string][]"),
        (dict[Literal["a", "b"], bool], 'Partial<Record<"a" | "b", boolean>>'),
    ],
)
def test_format_type_translates_nested_annotations(annotation, expected):
    assert format_type(type_info(annotation)) == expected


def test_format_type_rejects_untyped_json():
    with pytest.raises(TypeError, match="no TypeScript type"):
        format_type(type_info(dict[str, Any]))
