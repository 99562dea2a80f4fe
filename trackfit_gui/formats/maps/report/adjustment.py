"""The blocks with the statistics of the least-squares adjustment."""

from collections.abc import Iterator, Sequence

import numpy as np

from trackfit_gui.formats.maps.report.document import Block, Caption, Heading, Paragraph, Properties, Table
from trackfit_gui.formats.maps.report.formatting import format_number, format_section_count
from trackfit_gui.model import FixStatus, Misclosure, PinStatus
from trackfit_gui.model.adjustment_statistics import AdjustmentStatistics
from trackfit_gui.track_map import TrackMap

ERROR_CAPTION = (
    "Sigmas are per axis. Noise, drift and pass offset are medians over the passes. They are estimated from the "
    "residuals, so a variance factor would be near 1 by construction; the pins and check points test the result. "
    "The common offset is shared by all passes, and was subtracted. Only pins and an existing network determine it."
)


def generate_adjustment_summary(track_map: TrackMap) -> Iterator[Block]:
    """Yield the size and the residuals of the adjustment, and the estimated errors of each connected network."""
    yield Heading("Adjustment")
    adjustments = track_map.adjustments
    yield Properties.from_optional_values(
        (_describe_size(adjustments) if adjustments else {})
        | {"Fix residuals": _describe_fix_residuals(track_map), "Pin tests": _describe_tests(track_map.misclosures)}
    )
    if not adjustments:
        is_raw = track_map.provenance.settings and track_map.provenance.settings.raw
        reason = "the fixes were used as recorded" if is_raw else "this result does not store them"
        yield Paragraph(f"There are no estimates of the receivers' errors, because {reason}.")
        return
    header = (
        *("Network of section", "Passes", "Pins", "Noise (m)", "Drift (m)", "Pass offset (m)", "Common drift (m)"),
        *("Common offset east (m)", "Common offset north (m)", "Sigma of common offset (m)"),
    )
    yield Table.from_rows(header, map(_format_error_row, adjustments))
    yield Caption(ERROR_CAPTION)


def _describe_size(adjustments: Sequence[AdjustmentStatistics]) -> dict[str, str]:
    def format_total(name: str) -> str:
        return f"{sum(getattr(statistics, name) for statistics in adjustments):,}"

    section_count = sum(statistics.section_count for statistics in adjustments)
    networks = "one connected network" if len(adjustments) == 1 else f"{len(adjustments):,} separate networks"
    unconverged = [statistics.first_section for statistics in adjustments if not statistics.has_converged]
    outcome = f"It did not converge in the networks of {', '.join(unconverged)}." if unconverged else "It converged."
    return {
        "Solution": f"Least squares, over {format_section_count(section_count)} in {networks}. {outcome}",
        "Observations": f"{format_total('fix_count')} fixes, averaged into {format_total('observation_count')} "
        f"observation equations. Pin observations: {format_total('pin_count')}.",
        "Unknowns": f"{format_total('line_parameter_count')} coefficients of the line, and the receivers' errors.",
    }


def _describe_fix_residuals(track_map: TrackMap) -> str:
    residuals_m = [
        (matches.offset_m if matches.corrected_offset_m is None else matches.corrected_offset_m)[
            matches.status == FixStatus.USED
        ]
        for matches in (section.fit.matches for section in track_map.sections if section.fit)
    ]
    if not len(distance_m := np.abs(np.concatenate([[], *residuals_m]))):
        return ""
    return (
        f"Across the track, of the {len(distance_m):,} used fixes: RMS {np.sqrt(np.mean(distance_m**2)):.3f} m, "
        f"mean {distance_m.mean():.3f} m, 95% within {np.quantile(distance_m, 0.95):.3f} m."
    )


def _describe_tests(results: Sequence[Misclosure]) -> str:
    statistics = [
        result.test_statistic
        for result in results
        if result.status is PinStatus.USED and result.test_statistic is not None
    ]
    if not statistics:
        return ""
    return (
        f"Tested pins in use: {len(statistics):,}. Their statistic has an RMS of "
        f"{np.sqrt(np.mean(np.square(statistics))):.2f} and a maximum of {max(statistics):.1f}. "
        "An RMS well above 1 indicates sigmas that are too small."
    )


def _format_error_row(statistics: AdjustmentStatistics) -> tuple[str, ...]:
    sigmas_m = (
        statistics.noise_sigma_m,
        statistics.drift_sigma_m,
        statistics.pass_offset_sigma_m,
        statistics.common_drift_sigma_m,
    )
    return (
        statistics.first_section,
        f"{statistics.pass_count:,}",
        f"{statistics.pin_count:,}",
        *(format_number(sigma_m, ".3f") for sigma_m in sigmas_m),
        format_number(statistics.common_east_m, "+z.3f"),
        format_number(statistics.common_north_m, "+z.3f"),
        format_number(statistics.common_offset_sigma_m, ".3f"),
    )
