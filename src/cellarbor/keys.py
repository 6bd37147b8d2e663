"""Where a result lives in an AnnData."""

from dataclasses import dataclass

COUNTS_LAYER = "counts"
#: The cluster, in an AnnData, of the cells that QC removed.
REMOVED = "removed"


@dataclass(frozen=True)
class Keys:
    """The keys of one result, all derived from ``key_added``."""

    key: str = "cellarbor"

    @property
    def cluster(self) -> str:
        """``obs``: categorical strings, "0" the largest, or :data:`REMOVED`. Also the ``uns`` key."""
        return self.key

    @property
    def confidence(self) -> str:
        """``obs``: from 0 to 1; NaN for a removed cell."""
        return f"{self.key}_confidence"

    @property
    def removed(self) -> str:
        """``obs``: why a cell has no cluster; "" for a kept cell."""
        return f"{self.key}_removed"

    @property
    def embedding(self) -> str:
        """``obsm``: the latent codes, finite for every cell."""
        return f"X_{self.key}"

    @property
    def leaves(self) -> str:
        """``obsm``: :attr:`cellarbor.artefacts.Placement.leaves`."""
        return f"{self.key}_leaves"

    @property
    def votes(self) -> str:
        """``obsm``: :attr:`cellarbor.artefacts.Placement.votes`."""
        return f"{self.key}_votes"
