"""The fit of one network: its adjustment as a whole, and its division into sections."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.fitting.adjustment.statistics import compute_statistics
from trackfit_gui.fitting.assessment import assess_section
from trackfit_gui.fitting.ckpcs.cloud import Cloud
from trackfit_gui.fitting.cs.network_geometry import NetworkGeometry
from trackfit_gui.fitting.cs.reconstruction import reconstruct_network
from trackfit_gui.fitting.height_profile import fit_height_profile
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.network_adjustment import Corrections, adjust_network
from trackfit_gui.fitting.network_input import NetworkInput
from trackfit_gui.fitting.node_points import NodePoints
from trackfit_gui.fitting.pin_results import summarise_pins
from trackfit_gui.fitting.polyline_methods import fit_polyline
from trackfit_gui.fitting.section_line import SectionLine
from trackfit_gui.fitting.snapshots import SolutionReporter, report_line
from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.fitting.vertical.network import VerticalNetwork
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model import (
    Constraint,
    ConstraintResult,
    FixStatus,
    Method,
    Misclosure,
    Pass,
    PinStatus,
    Progress,
    SectionFit,
    Settings,
)
from trackfit_gui.model.progress import SnapshotKind


class NetworkFit:
    """The adjustment of `network`. `spans` are its provisional sections, which name the live snapshots.

    With `stop_at_blunder`, the fit stops as soon as a pin fails its test, and only `pin_results` may be used.
    """

    def __init__(
        self,
        network: NetworkInput,
        spans: Sequence[SectionSpan],
        settings: Settings,
        progress: Progress,
        *,
        stop_at_blunder: bool,
    ) -> None:
        start_s, is_cs = time.perf_counter(), settings.method is Method.CS
        self._settings, fixes = settings, network.fixes
        self._linearisation = Linearisation.from_reference_lines(network)
        self._corrections = Corrections(
            xy=fixes.xy, status=fixes.status, receiver_offset_m=np.broadcast_to(0.0, fixes.xy.shape)
        )
        self._sigma_m, self._sections = np.zeros(self._linearisation.grid.size), dict[tuple[int, int], SectionFit]()
        adjustment = estimator = None
        self._constraints: Sequence[tuple[SectionSpan, Constraint]] = []
        if is_cs or not settings.raw:
            reporter = SolutionReporter(spans, progress if is_cs else progress.copy_without_snapshots())
            task = progress.create_subtask(0, 0.5 if is_cs else 0.8)
            adjustment = adjust_network(
                self._linearisation, raw=settings.raw, progress=task, on_solution=reporter.report_solution
            )
            self._linearisation, estimator = adjustment.linearisation, adjustment.estimator
        self.pin_results: dict[int, Misclosure] = summarise_pins(
            self._linearisation, None if settings.raw else adjustment
        )
        unused_pin_nodes = {node for node, result in self.pin_results.items() if result.status is not PinStatus.USED}
        if stop_at_blunder and any(result.status is PinStatus.REJECTED for result in self.pin_results.values()):
            return

        self._geometry = self._unconstrained = None
        if adjustment and estimator and is_cs:
            reconstruction = reconstruct_network(estimator, progress.create_subtask(0.5, 0.85))
            estimator = reconstruction.estimator
            self._unconstrained = NetworkGeometry.from_reconstruction(
                self._linearisation, reconstruction, unused_pin_nodes, progress
            )
            self._geometry = self._unconstrained
        if adjustment and estimator and not settings.raw:
            self._corrections = adjustment.compute_corrections(estimator)
        if not is_cs:
            self._node_xy = NodePoints.from_solution(self._linearisation, estimator, unused_pin_nodes).xy
            self._sigma_m = np.sqrt(estimator.compute_band_variances()) if estimator else self._sigma_m
        self.statistics = estimator and compute_statistics(estimator)
        is_used = self._corrections.status == FixStatus.USED
        self._profile = fit_height_profile(self._linearisation, is_used, progress.create_subtask(0.9, 0.95))
        self.vertical_network = None
        if self._profile and is_cs:
            self.vertical_network = VerticalNetwork.from_profile(self._profile, progress.create_subtask(0.95, 1))
        self.vertical_alignments = self.vertical_network.solve_heights().alignments if self.vertical_network else []
        self._end_distances_m: dict[tuple[int, int], FloatArray] = {}
        self._fix_order = np.argsort(self._linearisation.fix_position_m, kind="stable")
        self._sorted_position_m = self._linearisation.fix_position_m[self._fix_order]
        self._seconds_per_m = (time.perf_counter() - start_s) / self._linearisation.grid.origin_m[-1]

    def set_constraints(
        self, constraints: Sequence[tuple[SectionSpan, Constraint]], progress: Progress
    ) -> tuple[ConstraintResult, ...]:
        """Apply `constraints`, each paired with its section, to later `fit_section` calls, and return their results."""
        if not self._unconstrained:
            return tuple(
                ConstraintResult(constraint=constraint, conflict="only CS has elements")
                for _, constraint in constraints
            )
        if constraints != self._constraints:
            geometry = (
                self._unconstrained.apply_constraints(constraints, progress) if constraints else self._unconstrained
            )
            self._geometry, self._constraints, self._sections = geometry, constraints, {}
        return self._geometry.results if self._geometry else ()

    def count_fixes(self, span: SectionSpan) -> int:
        """Return the number of fixes along `span`, which has indices into this network."""
        return len(self._select_fixes(self._linearisation.find_incidences(span)))

    def fit_section(self, span: SectionSpan, passes: Sequence[Pass], progress: Progress) -> SectionFit:
        """Return the section `span`, which has indices into this network. `passes` gives the current names."""
        incidences = self._linearisation.find_incidences(span)
        if incidences not in self._sections:
            start_s, rows = time.perf_counter(), self._select_fixes(incidences)
            # A separate copy, so that the snapshots of the iterations do not throttle that of the result.
            result_progress, plane = progress.create_subtask(1, 1), self._linearisation.axis.plane
            line = (
                self._geometry.cut_section(span)
                if self._geometry
                else self._fit_polyline(span, incidences, rows, progress)
            )
            fit = assess_section(
                self._linearisation, np.sort(rows), self._corrections, line, self._profile, self._settings.method
            )
            ends_m = line.position_m[[0, -1]] - self._linearisation.grid.origin_m[span.alignment_index]
            self._end_distances_m[incidences] = ends_m
            if self.vertical_alignments:
                fit = self.vertical_alignments[span.alignment_index].apply_to_section(fit, ends_m)
            report_line(result_progress, span.name, plane, lambda: (line.xy, fit.ad_m), SnapshotKind.RESULT)
            seconds = time.perf_counter() - start_s + self._seconds_per_m * fit.line.length_m
            self._sections[incidences] = replace(fit, seconds=seconds)
        fit = self._sections[incidences]
        names = (passes[index].name for index in np.flatnonzero(np.bincount(fit.matches.pass_index)).tolist())
        return replace(
            fit,
            passes=tuple(replace(survey_pass, name=name) for survey_pass, name in zip(fit.passes, names, strict=True)),
        )

    def get_end_distances(self, span: SectionSpan) -> FloatArray:
        """Return the distances along its alignment of the start and the end of `span`, after `fit_section`."""
        return self._end_distances_m[self._linearisation.find_incidences(span)]

    def _select_fixes(self, incidences: tuple[int, int]) -> IntArray:
        """Return the fixes between two `incidences`, in order from the first to the second."""
        start_m, end_m = self._linearisation.incidence_position_m[list(incidences)]
        first, stop = np.searchsorted(self._sorted_position_m, sorted([start_m, end_m]), side="right")
        return self._fix_order[first:stop][:: 1 if end_m > start_m else -1]

    def _fit_polyline(
        self, span: SectionSpan, incidences: tuple[int, int], rows: IntArray, progress: Progress
    ) -> SectionLine:
        linearisation, end_position_m = self._linearisation, self._linearisation.incidence_position_m[list(incidences)]
        rows = rows[self._corrections.status[rows] == FixStatus.USED]
        end_xy = self._node_xy[[span.start_node, span.end_node]]
        along_m = np.abs(linearisation.fix_position_m[rows] - end_position_m[0])
        cloud = Cloud(xy=self._corrections.xy.take(rows, axis=0), along_m=along_m, start_xy=end_xy[0], end_xy=end_xy[1])

        def report_iteration(xy: FloatArray, ad_m: float) -> None:
            report_line(progress, span.name, linearisation.axis.plane, lambda: (xy, ad_m), SnapshotKind.POLYLINE)

        progress.report_step("Placing vertices", 0)
        add_samples = bool(self._profile) or not self._settings.raw
        line = fit_polyline(
            linearisation, cloud, end_position_m, self._settings, report_iteration, add_samples=add_samples
        )
        sigma_m = np.interp(line.position_m, linearisation.grid.position_m, self._sigma_m)
        if self._settings.raw:  # the ends are on the pins, regardless of their sigma
            pins = (linearisation.network.nodes[node].pin for node in (span.start_node, span.end_node))
            pin_sigma_m = [pin.sigma_m if pin else 0.0 for pin in pins]
            sigma_m = np.interp(np.abs(line.position_m - end_position_m[0]), [0, np.ptp(end_position_m)], pin_sigma_m)
        return replace(line, sigma_m=np.hypot(line.sigma_m, sigma_m))
