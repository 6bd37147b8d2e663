"""Tools that work in place on an AnnData, as scanpy's do."""

from cellarbor.tl._cluster import cluster, cut

__all__ = ["cluster", "cut"]
