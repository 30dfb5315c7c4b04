"""Rendering of a facilitator's Markdown as HTML with no scripts and no external resources."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from elicit_widgets.study.content_limits import detect_media_type
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block, CollapsibleSection, RichText

_STORED_IMAGE_PATTERN = re.compile(r'<img data-image="([^"]*)" alt="([^"]*)">')


def _render_image(
    renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any
) -> str:
    source = str(tokens[index].attrs["src"])
    alt_text = renderer.renderInlineAsText(tokens[index].children, options, env)
    if source.startswith("data:image/"):
        return Markup('<img src="{}" alt="{}">').format(source, alt_text)
    return Markup('<img data-image="{}" alt="{}">').format(unquote(source), alt_text)


def _render_link_open_tag(
    renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any
) -> str:
    url = str(tokens[index].attrs["href"])
    if not re.match(r"https?://|mailto:", url, re.I):
        return "<a>"
    return Markup('<a href="{}" target="_blank" rel="noopener noreferrer">').format(url)


def _render_heading(
    renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any
) -> str:
    """Render a heading of any level as a styled paragraph, below the question's own heading."""
    return '<p class="ew-heading">' if tokens[index].nesting > 0 else "</p>"


def _render_cell_open_tag(
    renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any
) -> str:
    """Render a cell's opening tag with an alignment class, since the room forbids inline styles."""
    alignment = str(tokens[index].attrs.get("style", "left")).removeprefix("text-align:")
    return (
        f"<{tokens[index].tag}>"
        if alignment == "left"
        else f'<{tokens[index].tag} class="ew-{alignment}">'
    )


@cache
def get_markdown_parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.add_render_rule("image", _render_image)
    markdown.add_render_rule("link_open", _render_link_open_tag)
    markdown.add_render_rule("heading_open", _render_heading)
    markdown.add_render_rule("heading_close", _render_heading)
    markdown.add_render_rule("th_open", _render_cell_open_tag)
    markdown.add_render_rule("td_open", _render_cell_open_tag)
    return markdown


@lru_cache(maxsize=256)
def _render_markdown(text: str) -> str:
    return str(get_markdown_parser().render(text))


@lru_cache(maxsize=64)
def _to_data_url(image: bytes) -> str:
    return f"data:{detect_media_type(image)};base64,{base64.b64encode(image).decode()}"


@lru_cache(maxsize=512)
def _hash_content(content: str) -> str:
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()[:16]


class MarkdownAssetStore(dict[str, str]):
    """The HTML and images of a screen's `RichText` blocks, deduplicated by content hash."""

    def __init__(self, images: Mapping[str, bytes]) -> None:
        super().__init__()
        self._images = {str(escape(name)): image for name, image in images.items()}

    def _add_asset(self, content: str) -> str:
        """Store `content` and return its key."""
        self[_hash_content(content)] = content
        return _hash_content(content)

    def _render_html(self, text: str, *, inline: bool) -> str:
        """Render the Markdown `text`. Images become data URLs if `inline`, or else asset keys."""

        def replace_image(match: re.Match[str]) -> str:
            name, alt_text = match.groups()
            if name not in self._images:  # this includes every external URL
                return f"<em>[The image {alt_text or name} is not stored in the study.]</em>"
            url = _to_data_url(self._images[name])
            if inline:
                return f'<img src="{url}" alt="{alt_text}">'
            return f'<img data-image="{self._add_asset(url)}" alt="{alt_text}">'

        return _STORED_IMAGE_PATTERN.sub(replace_image, _render_markdown(text))

    def create_rich_text_block(self, text: str) -> RichText:
        """Render the Markdown `text`, store the HTML, and return a block that refers to it."""
        return RichText(self._add_asset(self._render_html(text, inline=False)))

    def render_html_with_inline_images(self, text: str) -> Markup:
        """Render the Markdown `text` with its images embedded, for use in a document."""
        return Markup(self._render_html(text, inline=True))


def build_background_blocks(
    state: StudyState, question: Question, assets: MarkdownAssetStore
) -> list[Block]:
    """Return the study, section and question backgrounds. Those shown earlier start collapsed."""
    blocks: list[Block] = []
    if state.background:
        passage = assets.create_rich_text_block(state.background)
        blocks.append(CollapsibleSection("study", "Background to the study", [passage]))
    if section := state.sections.get(question.section):
        first = next(
            item for item in state.list_interview_questions() if item.section == question.section
        )
        title, is_first = f"Background to {question.section}", first.id == question.id
        blocks.append(
            CollapsibleSection(
                f"section {question.id}", title, [assets.create_rich_text_block(section)], is_first
            )
        )
    if question.background:
        passage = assets.create_rich_text_block(question.background)
        blocks.append(
            CollapsibleSection(f"own {question.id}", "Background to this question", [passage], True)
        )
    return blocks


def build_briefing_blocks(state: StudyState, assets: MarkdownAssetStore) -> list[Block]:
    texts = [text for text in (state.briefing, state.background) if text]
    return [assets.create_rich_text_block(text) for text in texts]
