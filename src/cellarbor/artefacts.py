"""What the stages hand to each other: small frozen records of arrays and JSON values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

#: Loss name → its mean over each stretch of training.
History = dict[str, list[float]]


@dataclass(frozen=True)
class Scaling:
    """How counts become network input: ``(log1p(counts / size factor) − mean) / sd`` on the chosen genes."""

    genes: list[str]
    mean: np.ndarray
    sd: np.ndarray
    median_total: float
    batch_names: list[str]


@dataclass(frozen=True)
class TrainingSet:
    """The cells that networks learn from: all kept cells, or a sketch of a large dataset."""

    rows: np.ndarray  #: positions in the input
    columns: np.ndarray  #: positions of the chosen genes in the input
    counts: sparse.csr_matrix  #: rows × columns
    size_factors: np.ndarray
    batches: np.ndarray  #: positions in ``scaling.batch_names``; all 0 without a batch column
    scaling: Scaling


@dataclass(frozen=True)
class Network:
    """A trained network and its codes for the training cells."""

    architecture: dict[str, Any]
    weights: dict[str, np.ndarray]
    latent: np.ndarray
    history: History
    centres: np.ndarray | None = None  #: the cluster centres that IDEC trained with it


@dataclass(frozen=True)
class Alignment:
    """How far each training cell was moved to align its batch with the others."""

    batches: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True)
class Components:
    """Principal components of the training cells: ``features = (expression − mean) @ axes + offsets``."""

    mean: np.ndarray
    axes: np.ndarray
    features: np.ndarray
    posterior: bool = False  #: see :class:`cellarbor.features.Expression`
    alignment: Alignment | None = None


@dataclass(frozen=True)
class Graph:
    """The training cells' nearest neighbours, and their communities."""

    neighbours: np.ndarray  #: cells × k, each cell first
    affinities: np.ndarray  #: cells × (k − 1), to the others
    n_components: int  #: how many leading features the distances use
    pieces: np.ndarray


@dataclass(frozen=True)
class Tree:
    """Nested clusters over ``len(children) + 1`` leaves.

    Row ``i`` of ``children`` joins two nodes into node ``n_leaves + i``, as in SciPy's linkage, so that the
    cut into K clusters undoes the last K − 1 rows.
    """

    children: np.ndarray
    evidence: dict[str, np.ndarray]  #: name → one figure for each row of ``children``
    recommended: int

    @property
    def n_leaves(self) -> int:
        return len(self.children) + 1

    def cut(self, n_clusters: int) -> np.ndarray:
        """The node that each leaf belongs to when there are ``n_clusters``."""
        node = np.arange(2 * self.n_leaves - 1)
        for row in reversed(range(self.n_leaves - n_clusters)):
            node[self.children[row]] = node[self.n_leaves + row]
        return node[: self.n_leaves]


@dataclass(frozen=True)
class Partition:
    """Each training cell's leaf. Without a tree, the leaves are the clusters."""

    leaves: np.ndarray
    tree: Tree | None = None


@dataclass(frozen=True)
class Placement:
    """Where cells lie in a model."""

    latent: np.ndarray  #: cells × dimensions
    leaves: np.ndarray  #: cells × m: the cell's own leaf (−1 if removed), then leaves it could belong to
    votes: np.ndarray  #: cells × m: the weight of each of those, summing to 1

    @staticmethod
    def joined(parts: "list[Placement]", order: np.ndarray | slice = slice(None)) -> "Placement":
        """The cells of all ``parts``, taken in ``order``."""
        columns = zip(*((part.latent, part.leaves, part.votes) for part in parts), strict=True)
        return Placement(*(np.concatenate(column)[order] for column in columns))
