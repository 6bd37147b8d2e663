"""What to read, and which cells to keep. The defaults are in ``conf/base/parameters_inputs.yml``."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from cellarbor.params.types import NonNegative, Positive

GenesIn = Literal["rows", "columns"]


class Ingestion(TypedDict):
    genes_in: GenesIn | None
    samples: str | None
    metadata: str | None


class Qc(TypedDict):
    remove_empty_droplets: bool
    min_counts: NonNegative | None
    min_genes: Annotated[int, Field(ge=0)] | None
    max_pct_mito: Annotated[float, Field(ge=0, le=100)] | None
    flag_mads: Positive
    mito_genes: list[str] | None


class Section(TypedDict):
    input: str | list[str] | None
    layer: str | None
    ingestion: Ingestion
    qc: Qc
