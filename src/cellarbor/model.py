"""A trained method, which places any cells among the ones that it was trained on."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import torch
from anndata import AnnData
from scipy import sparse
from torch import Tensor

from cellarbor.artefacts import Components, Graph, History, Network, Placement, Scaling, Tree
from cellarbor.chunks import map_chunks
from cellarbor.models.batches import Cells, Minibatch
from cellarbor.models.denoiser import CountAutoencoder
from cellarbor.models.device import pick_device
from cellarbor.models.gat import GraphAutoencoder
from cellarbor.models.neighbours import nearest
from cellarbor.pp import design
from cellarbor.pp.genes import size_factors

#: How many of a cell's nearest training cells vote on its leaf.
VOTERS = 15


class Expression:
    """What principal components are taken of: denoised log expression or, without a denoiser, scaled log counts."""

    def __init__(self, scaling: Scaling, denoiser: Network | None, device: torch.device) -> None:
        self.mean, self.sd = (torch.tensor(each, device=device) for each in (scaling.mean, scaling.sd))
        self.network = CountAutoencoder.load(denoiser, device) if denoiser else None
        self.median_total = scaling.median_total

    @torch.no_grad()
    def __call__(self, batch: Minibatch) -> Tensor:
        scaled = batch.scaled(self.mean, self.sd)
        if self.network is None:
            return scaled
        denoised = self.network.expression(self.network.encode(scaled))
        return denoised.mul_(self.median_total / denoised.sum(1, keepdim=True)).log1p_()

    def project(self, cells: Cells, mean: Tensor, axes: Tensor) -> Tensor:
        return torch.cat([self(cells[rows]).sub_(mean) @ axes for rows in cells.passes()])


@dataclass(frozen=True)
class Model:
    """The chain of encoders that a method has, and its training cells' codes and leaves."""

    scaling: Scaling
    latent: np.ndarray
    leaves: np.ndarray
    tree: Tree | None = None
    denoiser: Network | None = None
    components: Components | None = None
    graph: Graph | None = None
    graph_encoder: Network | None = None
    histories: dict[str, History] = field(default_factory=dict)

    def columns_in(self, genes: pd.Index) -> np.ndarray:
        """The position of each of the model's genes in ``genes``, or −1."""
        first = pd.Series(np.arange(len(genes)), genes)[~genes.duplicated()]
        return first.reindex(self.scaling.genes, fill_value=-1).to_numpy()

    def cells(
        self, block: sparse.csr_matrix, batches: np.ndarray, columns: np.ndarray, device: torch.device
    ) -> Cells:
        """A block of counts on the model's genes, which are at ``columns``. An absent gene counts 0."""
        factors = size_factors(np.asarray(block.sum(1)).ravel(), self.scaling.median_total)
        present = np.flatnonzero(columns >= 0)
        taken = block[:, columns[present]]
        counts = sparse.csr_matrix(
            (taken.data, present[taken.indices], taken.indptr), (len(factors), len(columns))
        )
        return Cells(counts, factors, batches, device)

    @torch.no_grad()
    def encode(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The codes of new cells, and their nearest training cells."""
        on_device = partial(torch.tensor, device=cells.device)
        if self.components is not None:
            expression = Expression(self.scaling, self.denoiser, cells.device)
            codes = expression.project(
                cells, on_device(self.components.mean), on_device(self.components.axes)
            )
        elif self.denoiser is not None:
            codes = CountAutoencoder.load(self.denoiser, cells.device).codes(cells)
        if self.components is None or self.graph is None or self.graph_encoder is None:
            return codes.cpu().numpy(), nearest(on_device(self.latent), codes, VOTERS)
        # New cells attend to training cells, and never to each other.
        reference, width = on_device(self.components.features), self.graph.n_components
        near = nearest(reference[:, :width], codes[:, :width], self.graph.neighbours.shape[1] - 1)
        new = len(reference) + np.arange(len(cells))
        neighbours = np.vstack([self.graph.neighbours, np.column_stack([new, near])])
        encoder = GraphAutoencoder.load(self.graph_encoder, cells.device)
        return encoder.encode(torch.cat([reference, codes]), neighbours, new).cpu().numpy(), near[:, :VOTERS]

    def vote(self, latent: np.ndarray, near: np.ndarray, own: np.ndarray | None = None) -> Placement:
        """Let each cell's ``near`` training cells vote. Its leaf is ``own``, or else the one with the most votes."""
        leaves = self.leaves[near]
        if own is None:
            support = (leaves[:, :, None] == leaves[:, None, :]).sum(2)
            own = np.take_along_axis(leaves, support.argmax(1)[:, None], 1)[:, 0]
        leaves = np.column_stack([own, leaves]).astype(np.int16)
        return Placement(latent, leaves, np.full(leaves.shape, 1 / leaves.shape[1], np.float32))

    def place_rows(
        self, matrix: object, columns: np.ndarray, batches: np.ndarray, rows: np.ndarray, device: str
    ) -> Placement:
        """The placement of the cells of ``matrix`` that the mask ``rows`` marks."""
        parts = [
            *filter(
                None,
                map_chunks(
                    partial(_place, model=self, columns=columns, device=device), matrix, batches, rows
                ),
            )
        ]
        return Placement(
            *(
                np.concatenate(each)
                for each in zip(*((p.latent, p.leaves, p.votes) for p in parts), strict=True)
            )
        )

    def place(self, counts: AnnData, batch_key: str | None = None, device: str = "auto") -> Placement:
        """Place new cells, matching genes by name. Nothing is trained."""
        found = design.groups(counts.obs, batch_key)
        batches = pd.Index(self.scaling.batch_names).get_indexer(found.categories)[found.codes]
        return self.place_rows(
            counts.X, self.columns_in(counts.var_names), batches, np.ones(len(batches), bool), device
        )


def _place(
    block: sparse.csr_matrix,
    batches: np.ndarray,
    wanted: np.ndarray,
    *,
    model: Model,
    columns: np.ndarray,
    device: str,
) -> Placement | None:
    if not wanted.any():
        return None
    cells = model.cells(
        block if wanted.all() else block[wanted], batches[wanted], columns, pick_device(device)
    )
    return model.vote(*model.encode(cells))
