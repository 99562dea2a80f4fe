"""Writer for the report as a PDF file with plan sheets. Typst typesets it with `template.typ`.

The content reaches the template as JSON data, so user text is never evaluated as markup.
"""

import json
from collections.abc import Sequence
from importlib.resources import files
from io import BytesIO
from itertools import batched, chain
from pathlib import Path

import msgspec
import pypdf
import typst
from lxml import etree

from trackfit_gui.formats.maps.markup import XmlElement, sanitize_text
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.formats.maps.report.content import Report
from trackfit_gui.formats.maps.report.document import Part, PlanSheet
from trackfit_gui.formats.maps.report.formatting import shorten_text
from trackfit_gui.formats.maps.report.plan_sheets import PlanSheetSet
from trackfit_gui.formats.maps.report.style import SVG_STYLESHEET
from trackfit_gui.track_map import TrackMap

# Typst holds a whole document in memory, about 2 MB a page, and cannot be cancelled. So it gets this many at a time.
BATCH_PART_COUNT = 25
MAX_FOOTER_TITLE_LENGTH = 70
# These three have the same metrics. Typst takes any character that they lack from another installed or built-in font.
FONT_FAMILIES = "Arial", "Helvetica", "Liberation Sans"
_FIGURE_STYLE = f"{SVG_STYLESHEET}svg{{font-family:{','.join(FONT_FAMILIES)},'Libertinus Serif'}}"


def write(track_map: TrackMap, path: Path, options: ExportOptions) -> None:
    report = Report(track_map, options)
    sheets = PlanSheetSet(report, options.plan_scale, options.progress)
    compiler, template = typst.Compiler(), (files() / "template.typ").read_bytes()
    title = shorten_text(report.title, MAX_FOOTER_TITLE_LENGTH)
    footer = f"{title} · Fingerprint {report.short_fingerprint}"
    writer = pypdf.PdfWriter()

    def append_pages(parts: Sequence[Part | PlanSheet], *, show_page_count: bool = False) -> None:
        options.progress.check_cancelled()
        data = {"parts": parts, "footer": footer, "fonts": FONT_FAMILIES, "show_page_count": show_page_count}
        text = json.dumps(msgspec.to_builtins(data, enc_hook=_serialise_svg), ensure_ascii=False)
        content = compiler.compile(template, sys_inputs={"report": sanitize_text(text)}, pdf_tags=False)
        assert isinstance(content, bytes)
        writer.append(BytesIO(content))

    append_pages([report.build_summary()], show_page_count=True)
    parts = chain[Part | PlanSheet](sheets.generate_sheets(), report.generate_section_parts())
    for batch in batched(parts, BATCH_PART_COUNT, strict=False):
        append_pages(batch)
    writer.add_metadata({"/Title": sanitize_text(report.title), "/Creator": f"TrackFit {track_map.provenance.version}"})
    writer.write(path)


def _serialise_svg(svg: XmlElement) -> dict[str, object]:
    """Return `svg` as a stand-alone document, its width in user units, and the name labels that were taken out of it.

    The template typesets those labels, because the SVG renderer cannot shape text that needs more than one font.
    """
    labels = []
    for label in svg.xpath("text[@class='label pin-label' or @class='label section-label']"):
        position = {name: float(label.get(name)) for name in "xy"}
        labels.append({"text": label.text or "", "is_section": "section" in label.get("class"), **position})
        svg.remove(label)
    svg.set("xmlns", "http://www.w3.org/2000/svg")
    etree.SubElement(svg, "style").text = _FIGURE_STYLE
    width = float(svg.get("viewBox").split()[2])
    return {"source": etree.tostring(svg, encoding="unicode"), "width": width, "labels": labels}
