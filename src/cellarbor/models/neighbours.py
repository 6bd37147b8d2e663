"""Nearest neighbours: exact when that is quick, from an approximate index otherwise."""

import numpy as np
import torch
from torch import Tensor

#: On a CPU, more reference cells than this are searched through an index.
EXACT_CELLS = 25_000
_DISTANCES_AT_ONCE = {"cpu": 1 << 21, "cuda": 1 << 28}


def _exact(reference: Tensor, queries: Tensor, k: int) -> Tensor:
    centre = reference.mean(0)
    reference, queries = reference - centre, queries - centre
    norms, size = (
        reference.square().sum(1),
        max(1, _DISTANCES_AT_ONCE[reference.device.type] // len(reference)),
    )
    blocks = (torch.addmm(norms, block, reference.T, alpha=-2) for block in queries.split(size))
    return torch.cat([block.topk(k, largest=False).indices for block in blocks])


def _approximate(reference: Tensor, queries: Tensor, k: int) -> Tensor:
    import knncolle

    index = knncolle.build_index(knncolle.HnswParameters(ef_search=4 * k), reference.double().numpy())
    found = knncolle.query_knn(index, queries.double().numpy(), k, num_threads=torch.get_num_threads())
    return torch.from_numpy(found.index.astype(np.int64))


def nearest(reference: Tensor, queries: Tensor, k: int) -> np.ndarray:
    """For each query, the positions of its ``k`` nearest reference cells (or of all), nearest first."""
    search = _exact if reference.is_cuda or len(reference) <= EXACT_CELLS else _approximate
    return search(reference, queries, min(k, len(reference))).cpu().numpy()


def neighbour_table(points: Tensor, k: int) -> np.ndarray:
    """Each cell followed by its ``k − 1`` nearest others, also among identical cells."""
    table, own = nearest(points, points, k), np.arange(len(points))[:, None]
    others = np.take_along_axis(table, np.argsort(table == own, axis=1, kind="stable"), 1)
    return np.hstack([own, others[:, :-1]])
