"""The tree of clusters: a consensus of several merge trees, with evidence for each split."""

import heapq
from collections.abc import Callable

import numpy as np
from scipy import sparse

from cellarbor.artefacts import Partition, Tree
from cellarbor.models.communities import communities
from cellarbor.models.kmeans import membership
from cellarbor.models.merging import Pieces, agglomerate, leaves_under

#: The most clusters that can be asked for.
MAX_LEAVES = 200
#: The fewest cells that, by sharing a piece in every merge tree, found a group of the consensus.
LEAST_GROUP = 3
AVERAGE = np.mean


def _consensus(pieces: np.ndarray, heights: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's group, and merge trees × groups × groups heights. ``pieces`` is cells × merge trees."""
    patterns, pattern, sizes = np.unique(pieces, axis=0, return_inverse=True, return_counts=True)
    common = np.argsort(-sizes, kind="stable")[:MAX_LEAVES]
    common = common[sizes[common] >= min(LEAST_GROUP, sizes.max())]
    between = np.stack([each[own][:, own[common]] for each, own in zip(heights, patterns.T, strict=True)])
    group = between.mean(0).argmin(1)
    group[common] = np.arange(len(common))
    return group[pattern.ravel()], between[:, common]


def _average_linkage(distances: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distances, sizes = distances.copy(), sizes.astype(float)

    def join(i: int, j: int) -> np.ndarray:
        distances[i] = distances[:, i] = np.average(distances[[i, j]], 0, sizes[[i, j]])
        sizes[i] += sizes[j]
        return distances[i]

    return agglomerate(distances, join)


def _halve(points: np.ndarray) -> np.ndarray:
    """One side of the first principal axis; half of the points, if they are all the same."""
    centred = points - points.mean(0)
    side = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    return side if 0 < side.sum() < len(side) else np.arange(len(side)) < len(side) // 2


def _deepen(points: np.ndarray, leaves: np.ndarray, children: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve the most scattered leaf until there are enough leaves for any K. The new splits come last."""
    n_old, n_leaves = len(children) + 1, min(MAX_LEAVES, len(points))

    def entry(leaf: int, rows: np.ndarray) -> tuple[float, int, np.ndarray]:
        return -float(points[rows].var(0).sum() * len(rows) + (len(rows) > 1)), leaf, rows

    leaves, splits = leaves.copy(), []
    queue = sorted(entry(leaf, np.flatnonzero(leaves == leaf)) for leaf in range(n_old))
    for new in range(n_old, n_leaves):
        _, leaf, rows = heapq.heappop(queue)
        side = _halve(points[rows])
        leaves[rows[side]] = new
        heapq.heappush(queue, entry(leaf, rows[~side]))
        heapq.heappush(queue, entry(new, rows[side]))
        splits.append((leaf, new))
    # Until here a merge is named by one leaf on each side, which stays true as leaves are added.
    first_leaf = leaves_under(children).argmax(1)
    return leaves, np.array([*reversed(splits), *first_leaf[children]]).reshape(-1, 2)


def _children(pairs: np.ndarray) -> np.ndarray:
    """The tree that merges, in turn, the clusters that hold each pair of leaves."""
    node, children = np.arange(len(pairs) + 1), np.empty(pairs.shape, np.int32)
    for row, pair in enumerate(pairs):
        children[row] = node[pair]
        node[np.isin(node, children[row])] = len(node) + row
    return children


def _never_below_parent(values: np.ndarray, children: np.ndarray) -> np.ndarray:
    n_leaves, values = len(children) + 1, values.copy()
    for row in reversed(range(len(children))):
        below = children[row][children[row] >= n_leaves] - n_leaves
        values[below] = np.maximum(values[below], values[row])
    return values


def grow_tree(
    latent: np.ndarray,
    graph: sparse.csr_matrix,
    p_value: Callable[[np.ndarray], float],
    *,
    members: int,
    resolution: float,
    separation: float,
    alpha: float,
    seed: int,
) -> Partition:
    """The cells' leaves and their tree.

    A split is recommended if its sides are further apart than ``separation``, and ``p_value`` rejects at
    ``alpha`` that its cells, and those of each split above it, are one population. Recommended splits come first.
    """
    points = (latent - latent.mean(0)).astype(float)
    seeds = np.random.default_rng(seed).integers(2**31, size=members)
    pieces = np.column_stack([communities(graph, "leiden", resolution, int(each)) for each in seeds])
    group, between = _consensus(pieces, [Pieces(points, graph, labels).heights() for labels in pieces.T])
    upper, heights = _average_linkage(AVERAGE(between, 0), np.bincount(group))
    leaves, pairs = _deepen(points, group, upper)
    children, n_deep = _children(pairs), len(pairs) - len(upper)

    cells_of = membership(leaves)
    under = leaves_under(children)[len(pairs) + 1 :]
    p_values = _never_below_parent(
        np.array([p_value(np.sort(cells_of[each].indices)) for each in under]), children
    )
    sides = leaves_under(upper)[upper] * np.bincount(group)
    sides = sides / sides.sum(2, keepdims=True)
    support = ((sides[:, 0] @ (between > separation).mean(0)) * sides[:, 1]).sum(1)
    evidence = {
        "separation": np.concatenate([np.full(n_deep, np.nan), heights]),
        "support": np.concatenate([np.zeros(n_deep), support]),
        "p_value": p_values,
    }
    recommended = (evidence["separation"] > separation) & (p_values < alpha)
    order = np.argsort(recommended, kind="stable")
    evidence = {name: values[order] for name, values in evidence.items()}
    return Partition(
        leaves.astype(np.int32), Tree(_children(pairs[order]), evidence, int(recommended.sum()) + 1)
    )
