"""The pin tables of the report: positions, the results of the blunder test, and check points."""

from collections.abc import Iterator, Sequence

import numpy as np

from trackfit_gui.formats.crs import Transformation
from trackfit_gui.formats.maps.report.document import Block, Caption, Heading, Paragraph, Table
from trackfit_gui.formats.maps.report.formatting import MISSING_VALUE, format_number
from trackfit_gui.model import Misclosure, Pin, PinStatus
from trackfit_gui.track_map import TrackMap

TEST_CAPTION = (
    "Distances are across the track. The misclosure is from the recorded passes, and the residual from the adjusted "
    "line. The redundancy is the fraction of a pin's error that shows in its residual. The test statistic is the "
    "distance, in sigmas, from the line that all other observations give (Baarda's w-test). MDB is the minimal "
    "detectable blunder, which the test finds four times in five."
)
CHECK_POINT_CAPTION = (
    "A check point has no influence on the map. Its distance is across the track, from the adjusted line, and sigma is "
    "the standard deviation that the point and the line together predict for it."
)


def generate_pin_summary(track_map: TrackMap, grid: Transformation | None) -> Iterator[Block]:
    """Yield the tests of the pins and the check points, and the positions of the pins in `grid`."""
    control = [result for result in track_map.misclosures if result.status is not PinStatus.CHECK_POINT]
    yield Heading("Pin residuals and tests")
    if control:
        header = "Pin", "Test", "Misclosure (m)", "Residual (m)", "Redundancy", "Statistic", "MDB (m)"
        yield Table.from_rows(header, map(_format_test_row, control), text_column_count=2)
        yield Caption(TEST_CAPTION)
    else:
        yield Paragraph("No surveyed pin is part of the adjustment.")
    yield Heading("Check points")
    yield from _generate_check_points(
        [result for result in track_map.misclosures if result.status is PinStatus.CHECK_POINT]
    )
    if track_map.pins:
        yield Heading("Pins and nodes")
        yield _build_position_table(track_map.pins, grid)
        yield Caption("A pin that ends a section is listed at its point on the centre line.")


def _format_test_row(result: Misclosure) -> tuple[str, ...]:
    return (
        result.pin,
        result.test_outcome,
        format_number(result.distance_m),
        format_number(result.residual_m, ".3f"),
        format_number(result.redundancy),
        format_number(result.test_statistic, ".1f"),
        format_number(result.min_detectable_m),
    )


def _generate_check_points(results: Sequence[Misclosure]) -> Iterator[Block]:
    if not results:
        yield Paragraph("There are no check points, so no independent point tests the accuracy.")
        return
    if distances_m := [result.prediction_error_m for result in results if result.prediction_error_m is not None]:
        yield Paragraph(
            f"Tested: {len(distances_m):,}. Failed: {sum(result.has_failed for result in results):,}. "
            f"Distance: RMS {np.sqrt(np.mean(np.square(distances_m))):.3f} m, maximum {max(distances_m):.3f} m."
        )
    rows = (
        (
            result.pin,
            result.test_outcome,
            format_number(result.distance_m),
            format_number(result.prediction_error_m, ".3f"),
            format_number(result.prediction_sigma_m, ".3f"),
            format_number(result.test_statistic, ".1f"),
        )
        for result in results
    )
    header = "Check point", "Test", "Misclosure (m)", "Distance (m)", "Sigma (m)", "Statistic"
    yield Table.from_rows(header, rows, text_column_count=2)
    yield Caption(CHECK_POINT_CAPTION)


def _format_positions(pins: Sequence[Pin], grid: Transformation | None) -> tuple[list[str], list[tuple[str, str]]]:
    """Return two column titles, and the two coordinates of each of `pins`: in `grid`, or else in degrees."""
    if not grid:
        return ["Latitude", "Longitude"], [(f"{pin.lat:.8f}", f"{pin.lon:.8f}") for pin in pins]
    lat, lon = np.array([(pin.lat, pin.lon) for pin in pins]).T
    titles = [f"{axis} ({grid.unit_symbol})" for axis in ("Easting", "Northing")]
    return titles, [(f"{x:.3f}", f"{y:.3f}") for x, y in zip(*grid.from_wgs84(lat=lat, lon=lon), strict=True)]


def _build_position_table(pins: Sequence[Pin], grid: Transformation | None) -> Table:
    position_titles, positions = _format_positions(pins, grid)
    rows = [
        (
            pin.name,
            ", ".join(filter(None, [pin.kind, "" if pin.surveyed else "not surveyed"])) or MISSING_VALUE,
            *position,
            format_number(pin.km, ".3f"),
            format_number(pin.height_m),
            format_number(pin.sigma_m if pin.surveyed else None, ".3f"),
        )
        for pin, position in zip(pins, positions, strict=True)
    ]
    header = "Pin", "Kind", *position_titles, "km", "Height (m)", "Sigma (m)"
    return Table.from_rows(header, rows, text_column_count=2)
