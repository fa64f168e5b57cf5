"""Softmax within groups of rows, such as the incoming edges of each node."""

from torch import Tensor


def segment_softmax(scores: Tensor, segment_index: Tensor, num_segments: int) -> Tensor:
    """Return the softmax of each column of `scores` over the rows of each segment.

    Args:
        scores: Shape [num_rows, num_columns], as is the result.
        segment_index: Each row's segment, of shape [num_rows].
        num_segments: The number of segments.
    """
    index = segment_index[:, None].expand_as(scores)
    zeros = scores.new_zeros(num_segments, scores.shape[1])
    maxima = zeros.scatter_reduce(0, index, scores.detach(), "amax", include_self=False)
    weights = (scores - maxima.index_select(0, segment_index)).exp()
    return weights / zeros.index_add(0, segment_index, weights).index_select(0, segment_index)
