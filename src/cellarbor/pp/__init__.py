"""Preprocessing of AnnData counts: quality figures for cells, and the choice of genes."""

from cellarbor.pp.qc import measure_cells, mitochondrial_genes

__all__ = ["measure_cells", "mitochondrial_genes"]
