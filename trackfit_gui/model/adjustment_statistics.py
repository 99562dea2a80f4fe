"""The problem dimensions and the variance components of a least-squares adjustment."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class AdjustmentStatistics:
    """The final adjustment of one connected network. Each sigma is a standard deviation per horizontal axis."""

    first_section: str = ""  # identifies the network
    section_count: int = 0
    pass_count: int
    fix_count: int
    observation_count: int  # the means of consecutive fixes that form the observation equations
    pin_count: int  # the number of weighted pin observations
    line_parameter_count: int
    has_converged: bool
    noise_sigma_m: float  # this, `drift_sigma_m` and `pass_offset_sigma_m` are medians over the passes
    drift_sigma_m: float
    pass_offset_sigma_m: float
    common_drift_sigma_m: float
    common_east_m: float  # `common_east_m` and `common_north_m` are the offset that was subtracted from all passes
    common_north_m: float
    common_offset_sigma_m: float  # the standard error of the common offset
