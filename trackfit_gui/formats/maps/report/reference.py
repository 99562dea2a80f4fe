"""The blocks that compare the map with an older map or a reference line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from trackfit_gui.formats.maps.report.document import Block, Caption, Heading, Properties, Table
from trackfit_gui.formats.maps.report.formatting import format_number
from trackfit_gui.formats.maps.verdict_reasons import has_prior_geometry
from trackfit_gui.model import Progress, Survey, TrackNetwork
from trackfit_gui.referencing.comparison import DEFAULT_LIMIT_M, ChangeKind, Difference, compare

DIFFERENCE_CAPTION = (
    "The offset is that of the map from the reference, positive to the right, and sigma is that of the distance. "
    "'Moved' exceeds the uncertainty of both lines, and 'newly surveyed' does not. 'Added' track is only in the map."
)


class ReferenceComparison:
    """The intervals of surveyed sections that are more than `required_m`, or a default limit, from `reference`."""

    def __init__(
        self, track_map: TrackNetwork, reference: TrackNetwork | Survey, required_m: float | None, progress: Progress
    ) -> None:
        sections = tuple(section for section in track_map.sections if not has_prior_geometry(section))
        surveyed_map = replace(track_map, sections=sections, navigable_ends=None)
        self._result = compare(surveyed_map, reference, limit_m=required_m or DEFAULT_LIMIT_M, progress=progress)
        self._differences = [difference for difference in self._result.differences if difference.in_map]
        paths = (
            [survey_pass.source for survey_pass in reference.passes]
            if isinstance(reference, Survey)
            else reference.sources[-1:]
        )
        self._file_names = ", ".join(dict.fromkeys(Path(path).name for path in paths if path))
        self._map_length_m = sum(section.vertices.length_m for section in sections)

    def list_notes(self) -> list[str]:
        """Return the notes for the verdict. They do not change it, because the reference may be the one in error."""
        if not self._result.shared_m:
            return ["The map and the reference have no track in common."]
        if not self._differences:
            return []
        length_m, largest_m = (
            _sum_lengths(self._differences),
            max(difference.largest_m for difference in self._differences),
        )
        limit_text = f"more than {self._result.limit_m:g} m"
        return [f"The map is {limit_text} from the reference over {length_m:,.0f} m, and at most {largest_m:,.2f} m."]

    def generate_summary(self) -> Iterator[Block]:
        result = self._result
        missing_m = _sum_lengths(
            difference for difference in result.differences if difference.change is ChangeKind.REMOVED
        )
        yield Heading("Comparison with a reference")
        yield Properties.from_optional_values(
            {
                "Reference": self._file_names,
                "Common track": f"{result.shared_m:,.0f} m of the {self._map_length_m:,.0f} m in surveyed sections",
                "Distance": f"mean {result.mean_m:.3f} m, maximum {result.largest_m:.3f} m" * bool(result.shared_m),
                "Only in the reference": f"{missing_m:,.0f} m" * bool(missing_m),
                "Differences": f"Intervals beyond {result.limit_m:g} m: {len(self._differences) or 'none'}",
            }
        )
        if self._differences:
            header = "Section", "Change", "From (m)", "To (m)", "Mean (m)", "Maximum (m)", "Offset (m)", "Sigma (m)"
            yield Table.from_rows(header, map(_format_difference_row, self._differences), text_column_count=2)
            yield Caption(DIFFERENCE_CAPTION)


def _sum_lengths(differences: Iterable[Difference]) -> float:
    return sum(difference.end_m - difference.start_m for difference in differences)


def _format_difference_row(difference: Difference) -> tuple[str, ...]:
    return (
        difference.section,
        difference.change,
        format_number(difference.start_m, ",.1f"),
        format_number(difference.end_m, ",.1f"),
        format_number(difference.mean_m),
        format_number(difference.largest_m),
        format_number(difference.offset_m, "+z,.2f"),
        format_number(difference.sigma_m),
    )
