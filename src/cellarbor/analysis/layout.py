"""The UMAP: a bounded sample of cells is laid out, and every other cell is put beside its neighbours."""

import numpy as np
import torch

from cellarbor.analysis.expression import representatives
from cellarbor.artefacts import Placement
from cellarbor.models.neighbours import nearest, neighbour_table
from cellarbor.params.reporting import Umap

#: Cells × epochs. A small dataset gets up to UMAP's usual 500 epochs, and a large one its usual 200.
EFFORT = 1_200_000
PLACING_NEIGHBOURS = 4
QUERIES_AT_ONCE = 1 << 16


def find_neighbours(reference: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's ``k`` nearest reference cells, nearest first, and their distances."""
    index = nearest(torch.tensor(reference), torch.tensor(queries), k)
    return index, _distances(reference, queries, index)


def _distances(reference: np.ndarray, queries: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.column_stack([np.linalg.norm(reference[column] - queries, axis=1) for column in index.T])


def _lay_out(latent: np.ndarray, umap: Umap, seed: int) -> np.ndarray:
    import knncolle
    import scranpy

    centred = np.pad(latent - latent.mean(0), ((0, 1), (0, 1))).astype(np.float64)
    plane = centred[:-1] @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    plane *= 10 / (np.abs(plane).max() or 1)
    if len(latent) < 5:
        return plane
    index = neighbour_table(torch.tensor(latent), umap["n_neighbours"] + 1)[:, 1:]
    distance = np.sort(_distances(latent, latent, index), axis=1).astype(np.float64)
    return scranpy.run_umap(
        knncolle.FindKnnResults(index.astype(np.uint32), distance),
        min_dist=umap["min_dist"],
        num_epochs=int(np.clip(EFFORT // len(latent), 200, 500)),
        initial_coordinates=plane,  # the start when the graph is in pieces, and so has no spectral layout
        initialize_random_on_spectral_fail=False,
        optimize_seed=seed,
    )


def interpolate(layout: np.ndarray, index: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Positions among the given neighbours, ignoring any that lie on another island than the nearest one."""
    around = layout[index[:, :PLACING_NEIGHBOURS]]
    close = np.linalg.norm(around - around[:, :1], axis=2) < 1
    weights = close / (distance[:, :PLACING_NEIGHBOURS] ** 2 + 1e-12)
    return np.einsum("ij,ijk->ik", weights / weights.sum(1, keepdims=True), around)


def park_removed(layout: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Put removed cells in one spot off the lower left corner: other tools need finite coordinates."""
    layout[removed] = layout[~removed].min(0) - 1
    return layout.astype(np.float32)


def compute_umap(placement: Placement, umap: Umap, seed: int) -> np.ndarray:
    """Cells × 2 coordinates."""
    latent, leaves = placement.latent, placement.leaves[:, 0]
    laid = np.zeros(len(latent), bool)
    laid[representatives(leaves, umap["max_cells"])] = True
    layout = np.zeros((len(latent), 2))
    layout[laid] = _lay_out(latent[laid], umap, seed)
    # Searching the cell's own leaf alone keeps a million cells to seconds.
    for leaf in np.unique(leaves[~laid & (leaves >= 0)]):
        own = leaves == leaf
        anchors, waiting = laid & own if (laid & own).any() else laid, np.flatnonzero(own & ~laid)
        for rows in np.split(waiting, range(QUERIES_AT_ONCE, len(waiting), QUERIES_AT_ONCE)):
            neighbours = find_neighbours(latent[anchors], latent[rows], PLACING_NEIGHBOURS)
            layout[rows] = interpolate(layout[anchors], *neighbours)
    return park_removed(layout, leaves < 0)
