"""The positions of the nodes of a network, computed from its adjusted lines."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.topology.graph import Node
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.ellipsoid import get_geod
from trackfit_gui.geometry.network_axis import to_complex, to_xy
from trackfit_gui.geometry.plane import Plane

MIN_CROSSING_SINE = 0.03  # two lines that meet at a smaller angle do not determine their intersection


@dataclass(frozen=True, kw_only=True, eq=False)
class NodePoints:
    """The first three arrays have one entry per node, and the others one per incidence."""

    xy: FloatArray
    is_fixed: BoolArray  # every line must pass exactly through `xy`
    bearing_rad: FloatArray  # in the plane, where the input fixes the direction of the track; otherwise NaN
    incidence_node: IntArray
    incidence_alignment: IntArray
    is_tangent: BoolArray
    end: IntArray  # -1 at the start of the alignment, 1 at its end, and otherwise 0

    @classmethod
    def from_solution(
        cls, linearisation: Linearisation, estimator: Estimator | None, unused_pin_nodes: Collection[int]
    ) -> Self:
        """Locate the nodes on the lines of `estimator`. If it is None, use the axis and the surveyed pins."""
        network, axis, first = linearisation.network, linearisation.axis, linearisation.first_incidence[:-1]
        offset_m = estimator.get_common_offset() if estimator else np.zeros(2)

        def compute_points(position_m: FloatArray) -> FloatArray:
            return (
                axis.compute_points(position_m, estimator.evaluate_line(position_m) if estimator else None) - offset_m
            )

        incidences = [incidence for node in network.nodes for incidence in node.incidences]
        incidence_node = np.repeat(np.arange(len(network.nodes)), np.diff(linearisation.first_incidence))
        is_tangent = np.array([incidence.is_tangent for incidence in incidences], bool) | np.isin(
            range(len(incidences)), first
        )
        position_m, is_fixed = linearisation.incidence_position_m, np.zeros(len(first), bool)
        xy = compute_points(position_m[first])

        crossing = np.flatnonzero(~is_tangent)
        first_m, second_m, node = (
            position_m[first[incidence_node[crossing]]],
            position_m[crossing],
            incidence_node[crossing],
        )
        first_tangent, second_tangent = (
            to_complex(compute_points(position_m + 0.05) - compute_points(position_m - 0.05))
            for position_m in (first_m, second_m)
        )
        sine = (first_tangent * second_tangent.conj()).imag / np.abs(first_tangent * second_tangent)
        is_determined = np.abs(sine) > MIN_CROSSING_SINE
        along_m = (
            to_complex(compute_points(second_m) - xy[node]) * second_tangent.conj() / np.abs(second_tangent)
        ).imag / np.where(is_determined, sine, np.inf)
        xy[node] += to_xy(first_tangent / np.abs(first_tangent) * along_m)
        is_fixed[node] = True

        pinned = [index for index, node in enumerate(network.nodes) if node.pin and index not in unused_pin_nodes]
        pins = [pin for index in pinned if (pin := network.nodes[index].pin)]
        track_xy = linearisation.compute_track_points(pins, position_m[first[pinned]])
        is_exact = np.array([pin.surveyed and (pin.sigma_m == 0 or estimator is None) for pin in pins], bool)
        projected_xy = compute_points(linearisation.project_near(track_xy + offset_m, position_m[first[pinned]])[0])
        xy[pinned] = np.where(is_exact[:, None], track_xy, np.where(is_fixed[pinned, None], xy[pinned], projected_xy))
        is_fixed[pinned] |= is_exact
        end = [
            (incidence.chainage_m >= network.alignments[incidence.alignment_index].line.length_m)
            - (incidence.chainage_m <= 0)
            for incidence in incidences
        ]
        return cls(
            xy=xy,
            is_fixed=is_fixed,
            bearing_rad=np.array([_compute_bearing(node, axis.plane) for node in network.nodes]),
            incidence_node=incidence_node,
            incidence_alignment=np.array([incidence.alignment_index for incidence in incidences], int),
            is_tangent=is_tangent,
            end=np.array(end, int),
        )


def _compute_bearing(node: Node, plane: Plane) -> float:
    """Return the angle in `plane` of the azimuth of `node`, or NaN if it has none."""
    if node.azimuth_deg is None or not node.pin:
        return np.nan
    lon, lat, _ = get_geod().fwd(node.pin.lon, node.pin.lat, node.azimuth_deg, 1.0)
    start, end = to_complex(plane.to_xy(lat=[node.pin.lat, lat], lon=[node.pin.lon, lon]))
    return float(np.angle(end - start))
