"""Marker genes, from observed log-normalised counts of all genes, in one pass over the cells.

A contrast compares two sets of cells: a cluster with the rest, or the two sides of a split. Both sets are
reweighted to the same mix of batches, batch b weighing ``n_in · n_out / (n_in + n_out)``, so that a difference
between batches is never one between the sets. Weighted moments are linear in the cells, so they add up over
chunks in memory that does not grow with the number of cells or batches.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from cellarbor.analysis.expression import log_normalise, representatives, sort_by_group
from cellarbor.analysis.result import Result
from cellarbor.chunks import Matrix, map_chunks
from cellarbor.params.reporting import Markers

#: The AUC needs ranks, and so cells in memory: it is exact up to this many cells, and from a sample beyond.
AUC_CELLS = 20_000
#: Sets that share less batch weight than this (about as many cells) are compared across batches instead.
MIN_SHARED_WEIGHT = 10
#: Keeps the effect size finite for a gene that is constant in both sets.
VARIANCE_FLOOR = 1e-6
#: Above any log-normalised value, so that one sort ranks the values of each gene in each batch.
STRATUM_WIDTH = 16
STATISTICS = ["effect_size", "auc", "log2_fold_change", "share_in", "share_out", "within_batch"]


@dataclass(frozen=True)
class Contrasts:
    """Comparisons between unions of parts of the cells."""

    parts: np.ndarray  #: each cell's part; −1 for none
    sides: np.ndarray  #: contrasts × parts: 1 inside, −1 outside, 0 not compared
    n_genes: np.ndarray  #: how many markers to list for each contrast


@dataclass(frozen=True)
class _Weights:
    """Inside and outside × contrasts × groups, a group being the cells of one part and one batch."""

    matched: np.ndarray  #: the weight of each cell, with batches matched
    plain: np.ndarray  #: the same for every cell of a side
    within: np.ndarray  #: whether each contrast could be matched


def _weigh(sides: np.ndarray, batches: np.ndarray, sizes: np.ndarray) -> _Weights:
    member = np.stack([sides == 1, sides == -1])
    by_batch = sparse.csr_matrix((sizes, (np.arange(len(sizes)), batches)))
    cells = np.stack([side @ by_batch for side in member.astype(float)])
    totals = np.maximum(cells.sum(2), 1)
    shared = cells.prod(0) / np.maximum(cells.sum(0), 1)
    within = shared.sum(1) >= np.minimum(MIN_SHARED_WEIGHT, totals.prod(0) / totals.sum(0) / 2)
    mix = shared / np.maximum(shared.sum(1, keepdims=True), 1e-12)
    plain = member / totals[..., None]
    matched = np.where(within[:, None], member * (mix / np.maximum(cells, 1))[..., batches], plain)
    return _Weights(matched.astype(np.float32), plain.astype(np.float32), within)


def _block_moments(
    block: sparse.csr_matrix, groups: np.ndarray, sampled: np.ndarray, *, weights: _Weights
) -> tuple[np.ndarray, sparse.csr_matrix]:
    """This block's part of each side's mean, mean square and share expressing; and its sampled cells."""
    values = log_normalise(block)
    present, rows = sort_by_group(values, groups)
    matched = weights.matched[..., present]
    moments = [matched @ rows.toarray()]
    np.square(rows.data, out=rows.data)
    moments.append(matched @ rows.toarray())
    np.sign(rows.data, out=rows.data)
    moments.append(weights.plain[..., present] @ rows.toarray())
    return np.stack(moments), values[sampled]


def _auc(values: sparse.csc_matrix, side: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """For each gene, the chance that a cell inside expresses more than one outside in its batch; ties count half.

    Only non-zeros are ranked. (scranpy 0.3 has this statistic, but crashes on blocked pairwise comparisons.)
    """
    entries, shape = values.tocoo(), (values.shape[1], batches.max() + 1)
    strata = np.ravel_multi_index((entries.col, batches[entries.row]), shape)
    keys = strata * STRATUM_WIDTH + entries.data.astype(float)
    inside, outside = (np.sort(keys[side[entries.row] == sign]) for sign in (1, -1))
    n_in, n_out = (np.bincount(batches[side == sign], minlength=shape[1]) for sign in (1, -1))

    def per_stratum(keys: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount((keys // STRATUM_WIDTH).astype(int), weights, shape[0] * shape[1]).reshape(shape)

    found_in, found_out = per_stratum(inside), per_stratum(outside)
    below = per_stratum(inside, (outside.searchsorted(inside) + outside.searchsorted(inside, "right")) / 2)
    earlier = found_out.cumsum().reshape(shape) - found_out
    wins = below - found_in * earlier + (n_out - found_out) * (n_in + found_in) / 2
    weight = 1 / np.maximum(n_in + n_out, 1)
    return wins @ weight / ((n_in * n_out) @ weight or np.nan)


def score_contrasts(
    counts: Matrix, contrasts: Contrasts, batches: np.ndarray, eligible: np.ndarray
) -> pd.DataFrame:
    """The ``eligible`` genes that are higher inside each contrast, best first, as ``contrast`` and ``column``."""
    parts, kept, batches = contrasts.parts, contrasts.parts >= 0, batches.astype(np.int64)
    n_batches, groups = batches.max() + 1, np.full(len(parts), -1)
    pairs, groups[kept], sizes = np.unique(
        parts[kept].astype(np.int64) * n_batches + batches[kept], return_inverse=True, return_counts=True
    )
    weights = _weigh(contrasts.sides[:, pairs // n_batches], pairs % n_batches, sizes)
    sampled = np.zeros(len(parts), bool)
    sampled[representatives(parts, AUC_CELLS)] = True

    moments, blocks = np.zeros((3, 2, len(contrasts.sides), counts.shape[1])), []
    function = partial(_block_moments, weights=weights)
    for part, block in map_chunks(function, counts, groups, sampled):
        moments += part
        blocks.append(block)
    mean, square, share = moments
    difference = mean[0] - mean[1]
    effect = difference / np.sqrt(np.maximum((square - mean**2).mean(0), VARIANCE_FLOOR))
    effect[~weights.plain.any(2).all(0)] = 0  # nothing to compare with
    effect[:, ~eligible] = 0
    sample = sparse.vstack(blocks, format="csr").tocsc()
    sample.eliminate_zeros()

    tables = []
    for at, side in enumerate(contrasts.sides):
        best = np.argsort(-effect[at], kind="stable")[: contrasts.n_genes[at]]
        best = best[effect[at, best] > 0]
        if len(best):
            blocked = batches[sampled] * weights.within[at]
            auc = _auc(sample[:, best], side[parts[sampled]], blocked)
            values = [effect[at, best], auc, difference[at, best] / np.log(2), *share[:, at, best]]
            statistics = dict(zip(STATISTICS, [*np.round(values, 4), weights.within[at]], strict=True))
            tables.append(pd.DataFrame({"contrast": at, "column": best, **statistics}))
    empty = pd.DataFrame(columns=["contrast", "column", *STATISTICS], dtype=int)
    return pd.concat(tables, ignore_index=True) if tables else empty


@dataclass(frozen=True)
class MarkerTables:
    clusters: pd.DataFrame  #: ``cluster``, ``gene`` and the statistics
    #: ``split`` (the number of clusters that it makes), ``side`` (1 is the larger), ``clusters`` (those with
    #: cells on that side), ``gene`` and the statistics
    splits: pd.DataFrame


def find_markers(result: Result, markers: Markers, groups: pd.Categorical | None = None) -> MarkerTables:
    """The markers of each cluster against the rest and of each side of each split; or of other ``groups``."""
    tree = result.branches if groups is None and markers["n_split_genes"] else None
    groups = result.clusters if groups is None else groups
    names = groups.categories.to_numpy()
    if tree is None:
        parts, own, halves = groups.codes, np.arange(len(names)), np.empty((0, len(names)), int)
    else:
        parts, own = result.leaves, tree.cluster_of_leaf
        halves = tree.leaves_under[tree.sides].astype(int)
        halves = (halves - halves[:, ::-1]).reshape(-1, len(own))
    sides = np.vstack([np.where(own == np.arange(len(names))[:, None], 1, -1), halves])
    n_genes = np.repeat([markers["n_genes"], markers["n_split_genes"]], [len(names), len(halves)])
    table = score_contrasts(
        result.counts, Contrasts(parts, sides, n_genes), result.batches.codes, result.listed
    )

    table.insert(0, "gene", result.adata.var_names[table["column"]])
    if not result.symbols.equals(result.adata.var_names):
        table.insert(1, "symbol", result.symbols[table["column"]])
    contrast = table.pop("contrast").to_numpy()
    clusters, splits = (
        table[mask].drop(columns="column") for mask in (contrast < len(names), contrast >= len(names))
    )
    clusters.insert(0, "cluster", names[contrast[contrast < len(names)]])
    half = contrast[contrast >= len(names)] - len(names)
    holds = np.array([" ".join(names[np.unique(own[(side > 0) & (own >= 0)])]) for side in halves], object)
    splits = pd.DataFrame(
        {"split": half // 2 + 2, "side": half % 2 + 1, "clusters": holds[half]}, splits.index
    ).join(splits)
    return MarkerTables(clusters.reset_index(drop=True), splits.reset_index(drop=True))
