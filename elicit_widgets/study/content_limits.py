"""Size and format limits for the Markdown and images stored in a study."""

import re
from collections.abc import Iterable

from elicit_widgets.errors import InputError
from elicit_widgets.study.state.state import StudyState

MAX_IMAGE_BYTES = 1_000_000
MAX_CONTENT_BYTES = 5_000_000  # all images and Markdown must fit one browser message

# No SVG, which can hold scripts and load other files.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_INLINE_IMAGE = re.compile(r"data:image/[\w+]+;base64,([\w+/=]*)")


def detect_media_type(data: bytes) -> str | None:
    """Return the MIME type of the image `data`, or None if its format is not supported."""
    return next(
        (
            media_type
            for media_type, signature in _SIGNATURES.items()
            if re.match(signature, data, re.S)
        ),
        None,
    )


def sanitize_image_name(name: str) -> str:
    """Replace the characters of `name` that a Markdown link would have to escape with hyphens."""
    return re.sub(r"[^\w.-]+", "-", name)


def validate_image_size(size: int, name: str) -> None:
    if size > MAX_IMAGE_BYTES:
        raise InputError(
            f"{name} is {size / 1e6:.1f} MB, and an image can be {MAX_IMAGE_BYTES / 1e6:g} MB at "
            f"most. "
            "Save it smaller, or as a JPEG."
        )


def list_markdown_texts(state: StudyState) -> list[str]:
    backgrounds = [question.background for question in state.questions.values()]
    notes = [*state.sections.values(), *backgrounds, *state.discussion.values()]
    return [state.briefing, state.background, state.consent, *notes]


def validate_content_size(state: StudyState, new_texts: Iterable[str] = ()) -> None:
    """Raise `InputError` if the content of `state`, or an image in `new_texts`, is too large.

    Call this after a change and inside its transaction, so that the error rolls the change back.
    """
    for text in new_texts:
        for encoded in _INLINE_IMAGE.findall(text):
            validate_image_size(len(encoded) * 3 // 4, "An image in the text")
    size = sum(map(len, [*list_markdown_texts(state), *state.images.values()]))
    if size > MAX_CONTENT_BYTES:
        raise InputError(
            f"The study's backgrounds and images would come to {size / 1e6:.1f} MB, and the limit "
            f"is {MAX_CONTENT_BYTES / 1e6:g} MB."
        )
