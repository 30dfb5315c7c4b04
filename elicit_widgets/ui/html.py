"""Fragments of HTML for the views and the report. Every string is escaped."""

from collections.abc import Collection, Iterable, Sequence

from markupsafe import Markup

lazy from elicit_widgets.ui.plot import Plot

_SYMBOLS = {"area": "▓", "circle": "●", "diamond": "◆", "dashed": "╌", "bar": "▬", "thin": "─"}


def render_element(name: str, text: object, css_class: str = "") -> Markup:
    """Return the element `name` that contains `text`, or empty markup if `text` is empty."""
    return Markup('<{0} class="{1}">{2}</{0}>').format(name, css_class, text) if text else Markup()


def join_html_fragments(parts: Iterable[object]) -> Markup:
    return Markup().join(parts)  # type: ignore[arg-type]


def render_section(title: str, sentences: Sequence[str] | None) -> Markup:
    return (
        render_element("h4", title)
        + join_html_fragments(render_element("p", text) for text in sentences)
        if sentences
        else Markup()
    )


def render_muted_text(text: str) -> Markup:
    return render_element("p", text, "ew-muted")


def render_message_box(text: str, kind: str = "") -> Markup:
    """Return `text` in a message box. `kind` is "", "warning" or "error"."""
    role = "alert" if kind == "error" else "note"
    box = Markup('<div class="ew-note ew-{}" role="{}">{}</div>')
    return box.format(kind or "plain", role, text) if text else Markup()


def render_table(rows: Sequence[Sequence[object]], text_columns: Collection[int] = ()) -> Markup:
    """Return `rows` as a table with a header row and column. `text_columns` align left."""
    if not rows:
        return Markup()

    def render_row(cells: Sequence[object], name: str) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return render_element("tr", join_html_fragments(
            cell.format(name if index else "th", "ew-text" if index in text_columns else "", value)
            for index, value in enumerate(cells)
        ))  # fmt: skip

    body = render_element("thead", render_row(rows[0], "th")) + render_element(
        "tbody", join_html_fragments(render_row(r, "td") for r in rows[1:])
    )
    return Markup('<div class="ew-scroll" tabindex="0">{}</div>').format(
        render_element("table", body, "ew-table")
    )


def render_chart_header(plot: Plot, key: str) -> Markup:
    """Return the HTML of the title, legend and save buttons of `plot`.

    js/src/widgets/kernel-connection.ts handles the buttons.
    """
    button = Markup(
        '<button type="button" data-chart="{0}" data-format="{1}" title="Save this chart as {2}">'
        "{2}</button>"
    )
    buttons = join_html_fragments(button.format(key, kind, kind.upper()) for kind in ("svg", "png"))
    return render_element(
        "div", render_element("h4", plot.title) + buttons, "ew-chart-head"
    ) + _render_legend(plot)


def _render_legend(plot: Plot) -> Markup:
    template = Markup('<span><i style="color:{}" aria-hidden="true">{}</i>{}</span>')
    entries = (
        template.format(series.color, _SYMBOLS.get(series.kind, "━"), series.label)
        for series in plot.series
        if series.label
    )
    return render_element("div", join_html_fragments(entries), "ew-legend")
