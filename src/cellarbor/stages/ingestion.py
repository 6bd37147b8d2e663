"""Ingestion: from the user's files to checked counts."""

from anndata import AnnData

from cellarbor import io
from cellarbor.params.inputs import Ingestion
from cellarbor.stages.step import Step


def read_counts(input: str | list[str] | None, layer: str | None, ingestion: Ingestion) -> AnnData:
    """All input cells × genes. The counts of a large ``.h5ad`` or ``.zarr`` stay on disk."""
    return io.read(input, layer=layer, stream=True, **ingestion)


STEPS = (
    Step(
        "ingestion",
        "Read and check counts",
        read_counts,
        ("params:input", "params:layer", "params:ingestion"),
        "counts",
    ),
)
