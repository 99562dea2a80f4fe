"""The lines of a fit in progress, for the live plots."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import cycle, islice

import numpy as np

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import FitSnapshot, Progress
from trackfit_gui.model.progress import SnapshotKind

MAX_SECTIONS_PER_ITERATION = 12  # the sections of a larger network are reported round-robin


def report_line(
    progress: Progress, section: str, plane: Plane, get_line: Callable[[], tuple[FloatArray, float]], kind: SnapshotKind
) -> None:
    """Report the points and the AD from `get_line`, which is called only if `progress` has a listener."""

    def create_snapshot() -> FitSnapshot:
        xy, ad_m = get_line()
        lat, lon = plane.to_lat_lon(xy)
        return FitSnapshot(section=section, lat=lat, lon=lon, ad_m=ad_m, kind=kind)

    progress.report_snapshot(create_snapshot)


class SolutionReporter:
    """Reports the sections `spans` of one network while it is adjusted."""

    def __init__(self, spans: Sequence[SectionSpan], progress: Progress) -> None:
        # Each section has its own `Progress`, which limits the rate of its snapshots.
        self._section_cycle = cycle([(span, progress.create_subtask(0, 1)) for span in spans])
        self._batch_size = min(len(spans), MAX_SECTIONS_PER_ITERATION)

    def report_solution(self, linearisation: Linearisation, estimator: Estimator) -> None:
        """Report the lines of the last solution of `estimator`."""
        bins, get_errors = estimator.receivers.bins, cache(estimator.compute_receiver_errors)

        def compute_line(span: SectionSpan) -> tuple[FloatArray, float]:
            start_m, end_m = linearisation.incidence_position_m[list(linearisation.find_incidences(span))]
            position_m = np.linspace(
                start_m, end_m, int(abs(end_m - start_m) / linearisation.grid.step_m[span.alignment_index]) + 2
            )
            is_inside = (bins.means.position_m - start_m) * (bins.means.position_m - end_m) <= 0
            # The residual of a mean of n fixes is √n times smaller than that of one fix.
            distance_m = (np.abs(get_errors().residual_m) * np.sqrt(bins.fix_count))[is_inside]
            xy = (
                linearisation.axis.compute_points(position_m, estimator.evaluate_line(position_m))
                - estimator.get_common_offset()
            )
            return xy, float(distance_m.sum() / max(len(distance_m), 1))

        for span, progress in islice(self._section_cycle, self._batch_size):
            report_line(progress, span.name, linearisation.axis.plane, partial(compute_line, span), SnapshotKind.CURVE)
