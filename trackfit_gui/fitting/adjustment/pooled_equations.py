"""The observation equations of the equivalent pass. Their auxiliary unknowns are its drifts and its offset."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array

from trackfit_gui.fitting.adjustment.equations import Unknowns, create_markov_rows
from trackfit_gui.fitting.adjustment.equivalent_noise import NoisePooling, PooledNoise, build_coverage
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.receiver_model import MIN_DRIFT_M, RECKONING_TIME_S
from trackfit_gui.geometry.arrays import FloatArray, find_true_runs
from trackfit_gui.geometry.design_matrix import Rows, sum_rows

# Variances, in m², that represent a fixed and a free unknown.
FIXED_VARIANCE, FREE_VARIANCE = 1e-9, 1e8


class PooledEquations:
    """The blocks of rows that replace the exact covariance of the fixes in the factorised system.

    `create_signal_rows` returns the rows for what all passes observe at given positions, and `compute_normals` the
    normals there. `coarse_grid` carries the slow drift and the offset.
    """

    def __init__(
        self,
        pooling: NoisePooling,
        coarse_grid: Grid,
        unknowns: Unknowns,
        junction_position_m: FloatArray,
        create_signal_rows: Callable[[FloatArray], Rows],
        compute_normals: Callable[[FloatArray], FloatArray],
    ) -> None:
        self.pooling, self.coarse_grid, grid, bins = pooling, coarse_grid, pooling.grid, pooling.receivers.bins
        drift, medium = (unknowns.add_unknowns(grid.supports_m) for _ in range(2))
        slow, east, north = (unknowns.add_unknowns(coarse_grid.supports_m) for _ in range(3))
        decay = pooling.compute_drift_decays(grid)
        self.blocks = {
            "fast drift": sum_rows(
                create_markov_rows(drift, decay[:, 0]), Rows.from_unknowns(medium).scale_rows(decay[:, 0] - 1)
            ),
            "medium drift": create_markov_rows(medium, decay[:, 1]),
            "slow drift": create_markov_rows(slow, pooling.compute_drift_decays(coarse_grid)[:, 2]),
            "offset level": Rows.from_unknowns(np.concatenate([east, north])),
        }
        self._nearest_point = grid.locate_positions(coarse_grid.position_m)[0]
        self._nearest_point += grid.is_first[self._nearest_point]

        def create_fix_rows(point: np.ndarray, position_m: FloatArray) -> Rows:
            coarse_point, fraction = coarse_grid.locate_positions(position_m)
            neighbours = Rows(coarse_point[:, None] + np.arange(2), np.column_stack([1 - fraction, fraction]))
            normal = compute_normals(position_m)
            return sum_rows(
                create_signal_rows(position_m),
                Rows.from_unknowns(drift[point]),
                neighbours.shift_unknowns(slow[0]),
                neighbours.shift_unknowns(east[0]).scale_rows(normal[:, 0]),
                neighbours.shift_unknowns(north[0]).scale_rows(normal[:, 1]),
            )

        self._fix_points = []
        # One chain represents all dead reckoning, so it is used only where no pass has satellites to correct it.
        is_unaided = pooling.is_reckoned & ~pooling.has_satellite_step[bins.grid_point]
        for name, is_selected in (("fixes", ~pooling.is_reckoned), ("reckoned fixes", is_unaided)):
            count = np.bincount(bins.grid_point[is_selected], minlength=grid.size)
            point = np.flatnonzero(count)
            total_m = np.bincount(bins.grid_point[is_selected], bins.means.position_m[is_selected], grid.size)
            # The error of dead reckoning exists only at grid points. A row between them would observe its slope.
            position_m = total_m[point] / count[point] if name == "fixes" else grid.position_m[point]
            self.blocks[name] = create_fix_rows(point, position_m)
            self._fix_points.append(point)
        self._add_offset_links(east[0], north[0], junction_position_m, compute_normals)
        if is_unaided.any():
            self._add_reckoning(unknowns)

    def compute_variances(self, noise: PooledNoise, *, for_band: bool) -> dict[str, FloatArray]:
        """Return the variances of the rows of each block."""
        pooling, model = self.pooling, self.pooling.receivers.model
        step_variance = pooling.compute_step_variances(pooling.grid, noise.drift_power) + FIXED_VARIANCE
        coarse_power = noise.drift_power[self._nearest_point]
        offset_variance = model.offset.get_variances(for_band=for_band) * (not model.raw) + MIN_DRIFT_M**2
        drift_variance = model.medium.get_variances(for_band=for_band) + model.slow.get_variances(for_band=for_band)
        # A change of passes changes their mean offset. Continuing passes observe its lateral part, up to their drift.
        along_variance = self._turnover @ offset_variance
        lateral_variance = self._turnover @ np.minimum(offset_variance, drift_variance[model.main_group])
        variances = {
            "fast drift": step_variance[:, 0],
            "medium drift": step_variance[:, 1],
            "slow drift": pooling.compute_step_variances(self.coarse_grid, coarse_power)[:, 2] + FIXED_VARIANCE,
            "offset level": np.tile(1 / (self._prior_share @ (1 / offset_variance) + 1 / FREE_VARIANCE), 2),
            "fixes": 1 / noise.precision[self._fix_points[0], 0],
            "reckoned fixes": 1 / noise.precision[self._fix_points[1], 1],
            "offset link": np.concatenate([lateral_variance, along_variance]) + self._link_variance,
        }
        if "reckoning" in self.blocks:
            source = self._reckoning_source
            step_m = pooling.grid.step_m[pooling.grid.alignment_index]
            step = np.minimum(noise.reckoning_variance[source] * step_m**4, FREE_VARIANCE)
            variances["reckoning"] = np.where(source >= 0, step + FIXED_VARIANCE, FREE_VARIANCE)
            variances["reckoning level"] = np.where(self._is_reckoned, FREE_VARIANCE, FIXED_VARIANCE)
        return variances

    def _add_offset_links(
        self,
        east: int,
        north: int,
        junction_position_m: FloatArray,
        compute_normals: Callable[[FloatArray], FloatArray],
    ) -> None:
        """Link the mean offset between neighbouring coarse points, and across junctions, where they share a pass."""
        grid, receivers = self.coarse_grid, self.pooling.receivers
        means, pass_count = receivers.bins.means, receivers.model.pass_count
        point, _ = grid.locate_positions(means.position_m)
        crossed = build_coverage(point, np.diff(point, prepend=0) * receivers.continues_track, grid.size).tocoo()
        points = np.concatenate([point, point + 1, crossed.row])
        passes = np.concatenate([means.pass_index, means.pass_index, means.pass_index[crossed.col]])
        presence = csr_array((np.ones(len(points)), (points, passes)), shape=(grid.size, pass_count))
        presence.data[:] = 1
        # Each pass's zero-mean prior counts once, shared among the points that it passes.
        self._prior_share = presence @ diags_array(1 / np.maximum(presence.sum(axis=0), 1))
        weight = diags_array(1 / np.maximum(presence.sum(axis=1), 1)) @ presence
        later = np.flatnonzero(~grid.is_first)
        junction_point, fraction = grid.locate_positions(junction_position_m)
        first, second = np.vstack([np.column_stack([later, later - 1]), junction_point + (fraction > 0.5)]).T
        self._turnover = (weight[first] - weight[second]).power(2)
        shares_pass = (presence[first] * presence[second]).sum(axis=1) > 0
        self._link_variance = np.tile(np.where(shares_pass, FIXED_VARIANCE, FREE_VARIANCE), 2)
        normal = compute_normals(grid.position_m[first])
        direction = np.vstack([normal, normal[:, ::-1] * [1, -1]])
        unknown = np.column_stack([east + first, north + first, east + second, north + second])
        self.blocks["offset link"] = Rows(np.tile(unknown, (2, 1)), np.hstack([direction, -direction]))

    def _add_reckoning(self, unknowns: Unknowns) -> None:
        """Add the error of dead reckoning, whose second difference is a Markov chain and which is zero elsewhere."""
        pooling, grid = self.pooling, self.pooling.grid
        error = unknowns.add_unknowns(grid.supports_m)
        has_any_step = pooling.coverage @ pooling.receivers.continues_reckoning > 0
        has_step = has_any_step & ~pooling.has_satellite_step
        self._is_reckoned = has_step | np.roll(has_step, -1)
        self._is_reckoned[self._fix_points[1]] = True
        # Row i spans the points i - 3 to i. It takes its variance from a point in the run, or is free (-1).
        self._reckoning_source = np.full(grid.size, -1)
        # Dead reckoning starts from a known position and heading where it follows satellites, its own or another's.
        enters_forward, enters_backward = pooling.find_reckoning_entries()
        is_aided = has_any_step & pooling.has_satellite_step
        enters_forward, enters_backward = enters_forward | is_aided, enters_backward | np.roll(is_aided, -1)
        for run in find_true_runs(has_step):
            first = run.start - 1 if enters_forward[run].any() or enters_forward[run.start - 1] else run.start + 2
            rows = np.arange(first, min(run.stop + 3 * enters_backward[run].any(), grid.size))
            self._reckoning_source[rows] = np.clip(rows, run.start, run.stop - 1)
        point = np.arange(grid.size)
        is_whole = point - 3 >= grid.first_point[grid.alignment_index]
        self._reckoning_source[~is_whole] = -1
        decay = np.exp(-grid.step_m / (pooling.speed_m_per_s * RECKONING_TIME_S))[grid.alignment_index, None]
        self.blocks["reckoning"] = Rows(
            error[point[:, None] - np.arange(4) * is_whole[:, None]], [1, -2, 1, 0] - decay * [0, 1, -2, 1]
        )
        self.blocks["reckoning level"] = Rows.from_unknowns(error)
        self.blocks["reckoned fixes"] = sum_rows(
            self.blocks["reckoned fixes"], Rows.from_unknowns(error[self._fix_points[1]])
        )
