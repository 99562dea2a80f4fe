"""Time geodesic regression against scipy's SLSQP and, if it is installed, geomstats."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy.optimize import minimize
lazy from geomstats.backend import has_autodiff
lazy from geomstats.geometry.hypersphere import Hypersphere
lazy from geomstats.learning.geodesic_regression import GeodesicRegression

from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.geometry import sphere
from trackfit_gui.model import Progress
from trackfit_gui.regression import regress, spectrum
from trackfit_gui.regression.jacobi import GEODESIC_FAMILY
from trackfit_gui.regression.optimizer import RegressionProblem

type Solver = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def generate_samples(point_count: int, arc_rad: float = 2.5, dimension: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Return noisy unit vectors x along a geodesic of length `arc_rad`, and their times t in [0, 1]."""
    rng = np.random.default_rng(point_count)
    p, direction = np.linalg.qr(rng.normal(size=(dimension, 2)))[0].T
    t = np.r_[0, rng.random(point_count - 2), 1]
    noise = rng.normal(0, 0.05, (point_count, dimension))
    return sphere.normalize_vectors(sphere.compute_exp_map(p, t[:, None] * arc_rad * direction) + noise), t


def compute_initial_state(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Return the initial p and v of `regress`. Its duration includes this search; those of the baselines do not."""
    problem = RegressionProblem(t=t, x=x, progress=Progress())
    speed = spectrum.find_peak_speed(spectrum.compute_correlation(problem, np.pi * len(t)))
    u, _, vt = np.linalg.svd(spectrum.compute_fourier_coefficients(problem, np.array([speed]))[0], full_matrices=False)
    return u @ vt * [[1], [speed]]


def compute_objective(state: np.ndarray, x: np.ndarray, t: np.ndarray) -> float:
    """Return the sum of squared angles between `x` and the geodesic `state` = (p, v) at the times `t`."""
    p, v = state.reshape(2, -1)
    speed = np.linalg.norm(v)
    return float(
        np.sum(sphere.compute_angle(np.outer(np.cos(t * speed), p) + np.outer(np.sin(t * speed), v / speed), x) ** 2)
    )


def solve_with_slsqp(x: np.ndarray, t: np.ndarray, initial_state: np.ndarray) -> np.ndarray:
    """Use the published approach: a general solver with the constraints |p| = 1 and p·v = 0."""
    n = x.shape[1]
    constraints = {"type": "eq", "fun": lambda z: [z[:n] @ z[:n] - 1, z[:n] @ z[n:]]}
    return minimize(compute_objective, initial_state.ravel(), (x, t), "SLSQP", constraints=constraints).x


def solve_with_geomstats(x: np.ndarray, t: np.ndarray, initial_state: np.ndarray) -> np.ndarray:
    model = GeodesicRegression(Hypersphere(x.shape[1] - 1), center_X=False, initialization=tuple(initial_state))
    model.fit(t, x)
    return np.r_[model.intercept_, model.coef_]


def find_baselines() -> Iterator[tuple[str, Solver]]:
    yield "SLSQP", solve_with_slsqp
    if find_spec("geomstats") and has_autodiff():  # requires GEOMSTATS_BACKEND=autograd
        yield "geomstats", solve_with_geomstats


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    point_count = round(1000 * scale)
    input_size = f"{point_count:,} points"
    cases = ("geodesic", 2.5, 3), ("geodesic, two turns", 13.0, 3), ("geodesic, 5-sphere", 2.5, 6)
    for name, arc_rad, dimension in cases:
        x, t = generate_samples(point_count, arc_rad, dimension)
        duration_s, objective = measure_duration_s(partial(regress, x, t)), regress(x, t).objective
        initial_state = compute_initial_state(x, t)
        for baseline, solver in find_baselines():
            ratio = compute_objective(solver(x, t, initial_state), x, t) / objective
            baseline_s = measure_duration_s(partial(solver, x, t, initial_state))
            yield Measurement(
                name, input_size, duration_s, baseline, baseline_s, f"baseline objective ratio {ratio:.4f}"
            )

    x, t = generate_samples(point_count)
    initial_state, problem = compute_initial_state(x, t), RegressionProblem(t=t, x=x, progress=Progress())
    duration_s = measure_duration_s(partial(problem.find_minima, GEODESIC_FAMILY, initial_state[None]))
    baseline_s = measure_duration_s(partial(solve_with_slsqp, x, t, initial_state))
    yield Measurement("geodesic, local descent only", input_size, duration_s, "SLSQP", baseline_s)
    yield Measurement("great circle", input_size, measure_duration_s(partial(regress, x)))
    yield Measurement("curve of degree 3", input_size, measure_duration_s(partial(regress, x, t, degree=3)))
    for large_count in (10 * point_count, 100 * point_count, 1000 * point_count):
        duration_s = measure_duration_s(partial(regress, *generate_samples(large_count)))
        note = f"{duration_s / large_count * 1e6:.2f} µs per point"
        yield Measurement("geodesic", f"{large_count:,} points", duration_s, note=note)
