"""Renders personal links as printable QR cards, or as a CSV table for a mail merge."""

import segno

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.output import serialize_csv
from elicit_widgets.report.html_pages import render_template
from elicit_widgets.room.admin_client import RoomAdminClient


def render_qr_code(link: str) -> str:
    """Return a QR code for `link` as an SVG data URI, black on white in any theme."""
    return segno.make_qr(link, error="m").svg_data_uri(omitsize=True, light="white", border=3)


def render_links_file(client: RoomAdminClient, suffix: str) -> bytes:
    """Render all personal links as HTML cards or as a CSV table, according to `suffix`."""
    if suffix.lower() not in (".html", ".csv"):
        raise InputError("Links are written as .html, to print, or as .csv, for a mail merge.")
    if not (links := client.links()):
        raise InputError("The study has no experts yet. Add some, or have them join by the code.")
    if suffix.lower() == ".csv":
        return serialize_csv([("expert", "link"), *links.items()])
    cards = [(expert, link, render_qr_code(link)) for expert, link in links.items()]
    return render_template("cards.html", title=client.study.title, cards=cards).encode()
