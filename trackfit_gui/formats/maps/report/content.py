"""The content of the report: a summary that ends with the signatures, and one part for each fitted section."""

import hashlib
from collections.abc import Iterator

from trackfit_gui.formats.maps.grid import find_table_grid
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.formats.maps.report import adjustment, overview, pins, provenance, survey
from trackfit_gui.formats.maps.report.document import Block, Figure, Heading, Part
from trackfit_gui.formats.maps.report.plan_view import build_plan_view
from trackfit_gui.formats.maps.report.reference import ReferenceComparison
from trackfit_gui.formats.maps.report.section_summary import generate_section_summary
from trackfit_gui.formats.maps.report.sections import build_section_part
from trackfit_gui.formats.maps.tfmap import encode_map
from trackfit_gui.formats.maps.verdict import compute_verdict
from trackfit_gui.formats.maps.verdict_reasons import has_prior_geometry
from trackfit_gui.track_map import TrackMap

SHORT_FINGERPRINT_LENGTH = 16  # enough to tell the pages of two revisions apart


class Report:
    """The report of `track_map`. The parts are built on demand, so that a writer can release each in turn."""

    def __init__(self, track_map: TrackMap, options: ExportOptions) -> None:
        self.track_map, self._options = track_map, options
        self.title = f"Track map report: {track_map.job.title or overview.describe_extent(track_map)}"
        self.verdict = compute_verdict(track_map, options.required_m, options.progress)
        self.grid = options.grid.transformation if options.grid else find_table_grid(track_map)
        self._tfmap_data = encode_map(track_map, ExportOptions(progress=options.progress.create_subtask(0, 0)))
        self.fingerprint = hashlib.sha256(self._tfmap_data).hexdigest()
        self.short_fingerprint = self.fingerprint[:SHORT_FINGERPRINT_LENGTH]

    def build_summary(self) -> Part:
        return Part("Summary", "summary", list(self._generate_summary_blocks()))

    def generate_section_parts(self) -> Iterator[Part]:
        """Yield the details of each section, except those copied from an existing network. Report the progress."""
        for index, section in enumerate(self._options.iterate_sections(self.track_map)):
            if not has_prior_geometry(section):
                yield build_section_part(self.track_map, self.verdict, index)

    def _generate_summary_blocks(self) -> Iterator[Block]:
        track_map, verdict, progress = self.track_map, self.verdict, self._options.progress.create_subtask(0, 0)
        reference = self._options.reference
        comparison = ReferenceComparison(track_map, reference, verdict.required_m, progress) if reference else None
        yield from overview.generate_title(track_map)
        yield overview.build_metrics(track_map, len(self._tfmap_data))
        yield overview.build_verdict_banner(track_map, verdict, comparison.list_notes() if comparison else [])
        yield from overview.generate_warnings(track_map)
        yield Heading("Plan")
        yield Figure(build_plan_view(track_map, verdict, progress))
        yield from survey.generate_survey_summary(track_map)
        yield from provenance.generate_coordinate_summary(track_map, self.grid)
        yield from provenance.generate_settings_summary(track_map)
        yield from adjustment.generate_adjustment_summary(track_map)
        progress.check_cancelled()
        yield from pins.generate_pin_summary(track_map, self.grid)
        yield from comparison.generate_summary() if comparison else ()
        yield from generate_section_summary(verdict)
        yield from provenance.generate_file_summary(track_map, self.fingerprint)
        yield overview.build_sign_off(track_map, verdict)
