"""Communities of a neighbour graph."""

from typing import Literal

import numpy as np
from scipy import sparse


def adjacency(neighbours: np.ndarray) -> sparse.csr_matrix:
    """Each cell's edges to the others in its row of the table."""
    n_cells, degree = neighbours[:, 1:].shape
    edges = (
        np.ones(n_cells * degree, np.float32),
        neighbours[:, 1:].flatten(),
        np.arange(n_cells + 1) * degree,
    )
    return sparse.csr_matrix(edges, shape=(n_cells, n_cells))


def communities(
    neighbours: np.ndarray, method: Literal["leiden", "multilevel"], resolution: float, seed: int
) -> np.ndarray:
    """Each cell's community, by Leiden or Louvain (``multilevel``); mutual neighbours count twice."""
    from scranpy import cluster_graph

    edges = adjacency(neighbours)
    edges = sparse.triu(edges + edges.T).tocoo()
    graph = {
        "vertices": len(neighbours),
        "edges": np.column_stack([edges.row, edges.col]).ravel().astype(np.int64),
        "weights": edges.data.astype(np.float64),
    }
    found = cluster_graph(
        graph, method, multilevel_resolution=resolution, leiden_resolution=resolution, seed=seed
    )
    return np.asarray(found["membership"], np.int32)
