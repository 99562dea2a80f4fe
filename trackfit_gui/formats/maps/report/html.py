"""Writer for the report as one self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from trackfit_gui.formats.maps.markup import ElementFactory, XmlElement
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.formats.maps.report import document
from trackfit_gui.formats.maps.report.content import Report
from trackfit_gui.formats.maps.report.style import PAGE_STYLESHEET, SVG_STYLESHEET
from trackfit_gui.track_map import TrackMap

# The page has no scripts and loads no resources. This policy makes the browser enforce that.
CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"

create_element = ElementFactory()


def write(track_map: TrackMap, path: Path, options: ExportOptions) -> None:
    report = Report(track_map, options)
    head = create_element(
        "head",
        create_element("meta", charset="utf-8"),
        create_element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        create_element("meta", content=CONTENT_SECURITY_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        create_element("title", report.title),
        create_element("style", PAGE_STYLESHEET + SVG_STYLESHEET),
    )
    body = create_element("body", *map(_render_block, report.build_summary().blocks))
    for part in report.generate_section_parts():
        body.append(create_element("section", *map(_render_block, part.blocks), id=part.anchor))
    page = create_element("html", head, body, lang="en")
    path.write_bytes(etree.tostring(page, method="html", encoding="utf-8", doctype="<!DOCTYPE html>") + b"\n")


def _render_block(block: document.Block) -> XmlElement:
    match block:
        case document.Heading():
            return create_element(f"h{block.level}", block.text)
        case document.Paragraph():
            return create_element("p", block.text)
        case document.Caption():
            return create_element("p", block.text, class_="caption")
        case document.BulletList():
            return _render_list(block.items)
        case document.Metrics() | document.Properties():
            items = (
                create_element("div", create_element("dt", label), create_element("dd", _render_cell(value)))
                for label, value in block.values.items()
            )
            return create_element("dl", *items, class_=type(block).__name__.lower())
        case document.Table():
            return _render_table(block)
        case document.Figure():
            return block.svg
        case document.VerdictBanner():
            reason_lists = [_render_list(block.reasons)] if block.reasons else []
            paragraphs = create_element("p", block.findings), *reason_lists, create_element("small", block.definition)
            children = create_element("b", block.outcome), create_element("div", *paragraphs)
            return create_element("div", *children, class_=f"verdict {block.outcome.name}")
        case document.SignOff():
            return _render_sign_off(block)


def _render_cell(cell: document.Cell) -> str | XmlElement:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, document.Link):
        return create_element("a", cell.text, href=f"#{cell.anchor}")
    return create_element("b", cell.outcome, class_=cell.outcome.name)


def _render_list(items: Sequence[str]) -> XmlElement:
    return create_element("ul", *(create_element("li", item) for item in items))


def _render_table(table: document.Table) -> XmlElement:
    def render_row(cell_tag: str, cells: Sequence[document.Cell]) -> XmlElement:
        return create_element("tr", *(create_element(cell_tag, _render_cell(cell)) for cell in cells))

    return create_element(
        "table",
        create_element("thead", render_row("th", table.header)),
        create_element("tbody", *(render_row("td", row) for row in table.rows)),
        class_=f"text-columns-{table.text_column_count}",
    )


def _render_sign_off(sign_off: document.SignOff) -> XmlElement:
    signatures = create_element("div", class_="signatures")
    for role, name in sign_off.names_by_role.items():
        signatures.append(create_element("b", role))
        for index, label in enumerate(sign_off.field_labels):
            signatures.append(create_element("div", "" if index else name, create_element("span", label)))
    statement = create_element("p", _render_cell(document.Badge(sign_off.outcome)), f" {sign_off.statement}")
    return create_element("div", create_element("h2", sign_off.heading), statement, signatures, class_="sign-off")
