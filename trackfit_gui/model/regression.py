"""The input and the result of a regression on the sphere."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model.array_parameters import to_float_array

CURVE_DEGREES = (1, 2, 3)


@dataclass(frozen=True, kw_only=True, eq=False)
class SpherePoints:
    """Points on a sphere, with optional times."""

    x: FloatArray  # one row per point
    t: FloatArray | None = None  # the time or other curve parameter of each point, in any unit and order
    is_geographic: bool = False  # whether `x` contains normals of the WGS 84 ellipsoid
    has_timestamps: bool = False  # whether `t` contains Unix times in seconds
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class SphereCurve:
    """A geodesic or, if `controls` is set, a spherical Bézier curve. Its parameter t runs from 0 to 1."""

    p: FloatArray  # the start point
    v: FloatArray  # the initial velocity
    controls: FloatArray | None = None  # one row per control point

    @property
    def degree(self) -> int:
        return 1 if self.controls is None else len(self.controls) - 1

    @property
    def speed(self) -> float:
        """The initial speed in radians per unit of t. For a geodesic, this equals its length."""
        return float(np.linalg.norm(self.v))

    def at(self, t: ArrayLike) -> FloatArray:
        """Evaluate the curve at the parameters `t`."""
        t = to_float_array(t, "t")
        return (
            sphere.compute_exp_map(self.p, t[..., None] * self.v)
            if self.controls is None
            else sphere.evaluate_bezier(self.controls, t)
        )


@dataclass(frozen=True, kw_only=True)
class EarthMetrics:
    """The geometry and the residuals of a regression curve, measured on WGS 84."""

    start_lat: float
    start_lon: float
    azimuth_deg: float | None  # at the start; None for a curve of zero length
    length_m: float
    speed_m_per_s: float | None  # the mean speed; None without timestamps
    rms_m: float
    largest_m: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Regression(SphereCurve):
    """A fitted curve, with its input and its statistics."""

    x: FloatArray  # the normalised points, in input order
    t: FloatArray  # the curve parameter of each point, from 0 to 1
    span: tuple[float, float] | None  # the input times at t = 0 and t = 1; None if the points have no times
    objective: float  # the sum of the squared angles between `x` and `at(t)`
    normal_equations: float  # the residual norm of the normal equations: half the norm of the objective's gradient
    speed_limit: float | None  # the maximum speed that was searched
    unique: bool = True  # False if another curve has the same objective
    earth: EarthMetrics | None = None
    warnings: tuple[str, ...] = ()

    @property
    def rms_rad(self) -> float:
        return float(np.sqrt(self.objective / len(self.x)))

    @property
    def kind(self) -> str:
        if self.degree > 1:
            return f"curve of degree {self.degree}"
        return "geodesic" if self.span else "great circle"

    def format_summary(self) -> list[tuple[str, str]]:
        """Return rows of label and formatted value, for display."""
        rows = []
        if earth := self.earth:
            rows.append(("Start", f"{earth.start_lat:.7f}°, {earth.start_lon:.7f}°"))
            if earth.azimuth_deg is not None:
                rows.append(("Azimuth", f"{earth.azimuth_deg:.3f}°"))
            if earth.speed_m_per_s is not None:
                rows.append(("Speed", f"{earth.speed_m_per_s:.2f} m/s ({earth.speed_m_per_s * 3.6:.1f} km/h)"))
            rows.append(("Length", f"{earth.length_m:,.2f} m"))
            rows += [("RMS distance", f"{earth.rms_m:,.3f} m"), ("Largest distance", f"{earth.largest_m:,.3f} m")]
        else:
            rows += [
                ("Speed |v|" if self.degree == 1 else "Speed at start", f"{self.speed:.6g} rad"),
                ("RMS distance", f"{self.rms_rad:.4g} rad"),
            ]
        return [
            *rows,
            ("Fitted", self.kind),
            ("Points", f"{len(self.x):,}"),
            ("p", ", ".join(f"{value:.6g}" for value in self.p)),
            ("v", ", ".join(f"{value:.6g}" for value in self.v)),
            ("Objective", f"{self.objective:.6g}"),
            ("Normal equations", f"residual {self.normal_equations:.1e}"),
        ]
