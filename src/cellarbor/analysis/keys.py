"""Where the analyses keep their results in an AnnData."""

from cellarbor.keys import Keys

#: From ``predict``, the cluster of a cell that is unlike anything in the reference.
NOVEL = "novel"
#: In ``uns[key]``, which each clustering replaces: the UMAP is of this embedding, not of an earlier one.
LAID_OUT = "has_umap"
#: The figures of :func:`cellarbor.pp.qc.measure_cells` that a result keeps.
QC_COLUMNS = ("total_counts", "n_genes", "pct_mito", "flags")
DOUBLET_COLUMNS = ("doublet_score", "doublet")


class ResultKeys(Keys):
    def owns(self, name: object) -> bool:
        """Whether an ``obs`` column belongs to this result."""
        return f"{name}_".startswith(f"{self.key}_")

    def column(self, name: str) -> str:
        """``obs``: a QC or doublet figure."""
        return f"{self.key}_{name}"

    @property
    def label(self) -> str:
        """``obs``: the name from ``annotate`` or ``predict``; missing if there is none."""
        return f"{self.key}_label"

    @property
    def novelty(self) -> str:
        """``obs``, from ``predict``: above 1, the cell is unlike anything in the reference."""
        return f"{self.key}_novelty"

    @property
    def umap(self) -> str:
        """``obsm``: cells × 2, finite for every cell."""
        return f"X_{self.key}_umap"
