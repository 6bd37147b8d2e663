"""The tree of clusters."""

import numpy as np

from cellarbor.artefacts import Graph, Partition, Tree
from cellarbor.models.kmeans import centroids

MAX_LEAVES = 256


def grow_tree(latent: np.ndarray, graph: Graph, seed: int) -> Partition:
    from scipy.cluster.hierarchy import linkage

    centres = centroids(latent, graph.pieces)
    merges = linkage(centres, "average") if len(centres) > 1 else np.empty((0, 4))
    recommended = 1 + int((merges[:, 2] > merges[:, 2].max(initial=0) / 3).sum())
    return Partition(
        graph.pieces, Tree(merges[:, :2].astype(np.int32), {"separation": merges[:, 2]}, recommended)
    )
