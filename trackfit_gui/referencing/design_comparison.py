"""The slew and lift that would move the fitted track onto a design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.gradient_chain import GradientChain
from trackfit_gui.model import HeightDatum, Progress, Section, TrackFitError, TrackNetwork
from trackfit_gui.model.design import DesignAlignment
from trackfit_gui.referencing.centre_line import interpolate_centre_line, list_profiles
from trackfit_gui.referencing.routes import RouteGraph
lazy from trackfit_gui.referencing.locator import Locator

MAX_SLEW_M = 10.0  # a design that is farther away describes another track
MAX_CROSSING_ANGLE_RAD = 0.2  # a design at a larger angle crosses the track; a switch diverges by less


@dataclass(frozen=True, kw_only=True, eq=False)
class DesignOffsets:
    """One entry per point of the track. Where no design runs along it, the index is -1 and the numbers are NaN."""

    chainage_m: FloatArray
    slew_m: FloatArray  # from the track to the design, positive to the right of increasing chainage
    lift_m: FloatArray  # the height of the design above the track
    design_index: IntArray
    design_chainage_m: FloatArray
    direction: FloatArray  # 1 where the design runs in the direction of the track, and -1 where it is reversed
    warnings: tuple[str, ...]


class DesignComparator:
    """Compares sections whose heights refer to `height_datum` with the nearest of `designs`."""

    def __init__(self, designs: Sequence[DesignAlignment], height_datum: HeightDatum, progress: Progress) -> None:
        if not designs:
            raise TrackFitError("The design has no alignments")
        self._designs, self._height_datum, self._progress = designs, height_datum, progress
        sections = tuple(
            Section(name=str(index), start_pin=f"{index} start", end_pin=f"{index} end", vertices=design.line)
            for index, design in enumerate(designs)
        )
        network = TrackNetwork(sections=sections, pins=())
        self._locator = Locator(network, RouteGraph(network), progress)

    def compute_offsets(self, section: Section, chainage_m: FloatArray) -> DesignOffsets:
        lat, lon, azimuth_deg = interpolate_centre_line(section, chainage_m)
        locations = self._locator.locate_points(lat, lon, MAX_SLEW_M, self._progress)
        index, warnings = locations.section_index, []
        direction, design_height_m = np.full((2, len(chainage_m)), np.nan)
        for design_index in np.unique(index[index >= 0]):
            design, rows = self._designs[design_index], index == design_index
            line, design_m = design.line, locations.chainage_m[rows]
            cosine = np.cos(np.radians(line.interpolate_positions(design_m)[2] - azimuth_deg[rows]))
            direction[rows] = np.where(np.abs(cosine) > np.cos(MAX_CROSSING_ANGLE_RAD), np.sign(cosine), np.nan)
            if not (warning := self._describe_datum_conflict(design)):
                design_height_m[rows] = np.interp(design_m, line.chainage_m, line.height_m)
            elif np.isfinite(line.height_m).any():
                warnings.append(warning)
        height_m = GradientChain.from_intersections(list_profiles(section)).compute_heights(chainage_m)
        is_matched = ~np.isnan(direction)
        return DesignOffsets(
            chainage_m=chainage_m,
            slew_m=-direction * locations.offset_m,
            lift_m=np.where(is_matched, design_height_m - height_m, np.nan),
            design_index=np.where(is_matched, index, -1),
            design_chainage_m=np.where(is_matched, locations.chainage_m, np.nan),
            direction=direction,
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _describe_datum_conflict(self, design: DesignAlignment) -> str | None:
        """Return why the heights of `design` cannot be compared with those of the map, or None if they can.

        Designs refer to sea level unless they state otherwise, and so do logs that name no datum.
        """
        if (design.height_datum is HeightDatum.ELLIPSOID) == (self._height_datum is HeightDatum.ELLIPSOID):
            return None
        return (
            f"No lift was computed, because the height datum of the map is '{self._height_datum}' and that of the "
            f"design is '{design.height_datum}'. If they are the same, specify the height datum of the design."
        )
