"""New cells that are unlike anything in the reference.

An autoencoder maps an unknown type onto a known one, and the genes that mark it are rarely among the model's.
So novelty is judged on the observed expression of all shared genes. One cell has too few counts to tell, so the
new cells form small groups by their own expression, and each group is compared with the reference leaves that
its cells were placed in. Another type both has genes that those leaves lack and lacks genes that they have,
whereas a stimulus mostly adds genes: the score is the smaller of that gain and that loss.
"""

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from cellarbor.analysis.expression import moments
from cellarbor.analysis.reference import Reference
from cellarbor.models.communities import communities
from cellarbor.models.neighbours import nearest, neighbour_table

NEIGHBOURS, RESOLUTION = 10, 2.0
#: A gain or a loss is the mean over this many genes, of differences in log expression less two standard errors.
N_GENES = 10
#: The gain and loss that make a group novel. The bar rises with what all groups gain or lose (a batch effect),
#: because that is never quite the same in every type.
BAR, BAR_PER_SHIFT, HIGHEST_BAR = 0.6, 0.25, 1.1
#: The shift is taken out only if the cells fall in this many clusters: in fewer, it could be the new type itself.
SHIFT_CLUSTERS = 3


def _largest(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=-1)[..., -N_GENES:].mean(-1)


def group_cells(components: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each cell's group: communities of the cells ``rows``, which the others join by the nearest centre."""
    points = torch.tensor(components[rows])
    found = (
        communities(neighbour_table(points, NEIGHBOURS), "leiden", RESOLUTION, 0)
        if len(rows) > 2 * NEIGHBOURS
        else np.zeros(len(rows), int)
    )
    centres = pd.DataFrame(components[rows]).groupby(found).mean().to_numpy(components.dtype)
    groups = nearest(torch.tensor(centres), torch.tensor(components), 1)[:, 0]
    groups[rows] = found
    return groups


def score_groups(
    expression: sparse.csr_matrix,
    groups: np.ndarray,
    leaves: np.ndarray,
    reference: Reference,
    position: np.ndarray,
) -> np.ndarray:
    """Each group's novelty, 1 being the bar. ``position`` is each reference gene's column, or −1."""
    shared, sizes, n_leaves = position >= 0, np.bincount(groups)[:, None], len(reference.mean)
    mix = (
        sparse.coo_matrix((np.ones(len(groups)), (groups, leaves)), (len(sizes), n_leaves)).toarray() / sizes
    )
    mean, variance = (each[:, position[shared]] for each in moments(expression, groups, len(sizes)))
    their_mean, their_variance = (
        each[:, shared].astype(float) for each in (reference.mean, reference.variance)
    )
    their_sizes = np.maximum(np.bincount(reference.leaves, minlength=n_leaves), 1)[:, None]

    difference = mean - mix @ their_mean
    error = np.sqrt(
        np.maximum(variance, mix @ their_variance) / sizes + mix**2 @ (their_variance / their_sizes)
    )
    # Each cluster has one say in the shift, however many groups it took.
    by_cluster = (
        pd.DataFrame(difference).groupby(reference.cluster_of_leaf[mix.argmax(1)]).median().to_numpy()
    )
    shift = np.median(by_cluster, axis=0)
    if len(by_cluster) >= SHIFT_CLUSTERS:
        difference -= shift
    gain, loss = _largest(difference - 2 * error), _largest(-difference - 2 * error)
    return np.minimum(gain, loss).clip(0) / min(BAR + BAR_PER_SHIFT * _largest(np.abs(shift)), HIGHEST_BAR)
