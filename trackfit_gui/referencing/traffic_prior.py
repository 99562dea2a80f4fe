"""A prior over routes, estimated from the trips that were matched with confidence.

A trip that passes no switch has only its offset to select one of two parallel tracks. Double track is mostly run in
one direction each, so the other trips supply the missing information. The prior is a Markov chain on directed edges.
"""

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.route_search import EdgeGraph
from trackfit_gui.geometry.viterbi import SAME_EDGE, Path

# Only matches with this confidence are counted, so that ambiguous trips do not confirm each other.
MIN_CONFIDENCE = 0.98
# The count of a direction that no trip took (Jeffreys prior).
PSEUDO_COUNT = 0.5


def estimate_traffic_costs(graph: EdgeGraph, anchors: np.ndarray, trip_index: IntArray, path: Path) -> FloatArray:
    """Return `traffic_costs` for `ViterbiDecoder`. `anchors`, `trip_index` and `path` have a row per matched fix."""
    end_count = 2 * len(graph.edge_length_m)
    is_backward = np.diff(anchors["chainage_m"], prepend=0.0) < 0
    entry_end = np.where(path.exit_end == SAME_EDGE, 2 * anchors["edge"] + is_backward, path.entry_end)
    is_counted = anchors["is_connected"] & (anchors["confidence"] >= MIN_CONFIDENCE)
    traversals = np.unique((trip_index * end_count + entry_end)[is_counted])
    weights = np.bincount(traversals % end_count, minlength=end_count) + PSEUDO_COUNT
    weights /= weights.max()
    successor_weights = np.diff(np.cumulative_sum(weights[graph.entry_end], include_initial=True)[graph.row_start])
    return np.column_stack([-np.log(weights), np.log(np.maximum(successor_weights, weights.min()))])
