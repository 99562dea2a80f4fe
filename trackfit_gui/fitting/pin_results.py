"""The results and messages of the blunder test of each surveyed pin."""

from collections.abc import Iterator, Sequence

import numpy as np

from trackfit_gui.fitting.adjustment.blunder_tests import CRITICAL_VALUE
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.network_adjustment import NetworkAdjustment
from trackfit_gui.model import Misclosure, Pin, PinStatus, TrackFitError, WarningKind, WarningMessage


def summarise_pins(linearisation: Linearisation, adjustment: NetworkAdjustment | None) -> dict[int, Misclosure]:
    """Return the result of each node that has a surveyed pin. Without an `adjustment`, no pin is tested."""
    observations, pin_nodes = linearisation.build_pin_observations()
    misclosure_m = np.abs(observations.value_m - linearisation.axis.compute_developed_offsets(observations.position_m))
    results = {}
    # A pin at a crossing has one observation for each track. The one with the larger statistic is assigned last.
    for row in np.argsort(adjustment.pin_tests.statistic).tolist() if adjustment else range(len(pin_nodes)):
        node = int(pin_nodes[row])
        pin = linearisation.network.nodes[node].pin
        assert pin
        status = PinStatus.CHECK_POINT if pin.is_check_point else PinStatus.USED
        if adjustment is None:
            results[node] = Misclosure(pin=pin.name, distance_m=float(misclosure_m[row]), status=status)
            continue
        tests = adjustment.pin_tests
        prediction_error_m, prediction_sigma_m, is_used = (
            float(tests.miss_m[row]),
            float(tests.miss_sigma_m[row]),
            bool(tests.is_used[row]),
        )
        # The test adds a floor to every pin's sigma. The redundancy is that of the sigma which the pin states.
        redundancy = min((pin.sigma_m / prediction_sigma_m) ** 2, 1.0) if is_used else 1.0
        results[node] = Misclosure(
            pin=pin.name,
            distance_m=float(misclosure_m[row]),
            status=status if is_used or pin.is_check_point else PinStatus.REJECTED,
            residual_m=redundancy * abs(prediction_error_m),
            redundancy=redundancy,
            prediction_error_m=abs(prediction_error_m),
            prediction_sigma_m=prediction_sigma_m,
            min_detectable_m=float(tests.min_detectable_m[row]),
            has_failed=bool(tests.statistic[row] > CRITICAL_VALUE) or not (is_used or pin.is_check_point),
        )
    return dict(sorted(results.items()))


def describe_failure(result: Misclosure) -> str:
    """Return a message with the prediction error, the sigma and the test statistic of the failed `result`."""
    error_m, sigma_m = result.prediction_error_m or 0.0, result.prediction_sigma_m or np.inf
    return (
        f"Pin {result.pin} fails the blunder test: it is {error_m:.2f} m from the track that the passes and "
        f"the other pins give, which is {error_m / sigma_m:.1f} times the sigma of {sigma_m:.2f} m "
        f"(the limit is {CRITICAL_VALUE})."
    )


def describe_unused_pins(unvisited_pins: Sequence[Pin], results: Sequence[Misclosure]) -> Iterator[WarningMessage]:
    """Yield a warning for each unused pin: `unvisited_pins`, and the rejected pins in `results`."""
    for pin in unvisited_pins:
        yield WarningMessage(
            f"Pin {pin.name} is not used, because no pass visits it.", WarningKind.UNUSED_PIN, pin.name
        )
    for result in results:
        if result.status is PinStatus.REJECTED:
            yield WarningMessage(f"{describe_failure(result)} It is not used.", WarningKind.UNUSED_PIN, result.pin)


def raise_for_blunders(results: Sequence[Misclosure]) -> None:
    """Raise `TrackFitError`, naming the rejected pins, if `results` has any."""
    if rejected := [describe_failure(result) for result in results if result.status is PinStatus.REJECTED]:
        advice = "Correct the coordinates, state a sigma_m, or use --extent all to exclude the pins that fail."
        raise TrackFitError(" ".join([*rejected, advice]))
