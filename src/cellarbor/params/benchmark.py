"""Parameters of evaluation and of the benchmark."""

from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(gt=0, lt=1)]

#: A list of names, or one text with spaces between them, which is easier to type after ``--params``.
Names = list[str] | str


class Evaluation(TypedDict):
    silhouette_cells: Annotated[int, Field(ge=3)]
    picture_cells: Count


class Variant(TypedDict):
    """Named changes to a method's parameters, as dotted keys."""

    name: str
    set: dict[str, Any]


class Dimension(TypedDict):
    """One searched parameter. Whole-number bounds search whole numbers."""

    key: str
    low: Annotated[int | float, Field(gt=0)]
    high: Annotated[int | float, Field(gt=0)]


class Design(TypedDict, total=False):
    """The axes of an experiment. Each combination runs on every dataset with every seed."""

    methods: Names | None
    variants: list[Variant] | None
    k_offsets: list[int | None] | None
    use_batches: list[bool] | None
    cells: list[Count | None] | None
    depths: list[Count | Share | None] | None
    search: list[Dimension] | None
    picture: Literal["none", "tsne", "umap"] | None


class Benchmark(Design):
    experiment: str
    datasets: Names | None
    seeds: Count
    reference: str | None
    rare_share: Share
    trials: Count
    objective: Literal["silhouette", "davies_bouldin", "ari", "nmi", "acc"]
    experiments: dict[str, Design]


class Section(TypedDict):
    evaluation: Evaluation
    benchmark: Benchmark
