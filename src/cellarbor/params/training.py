"""The parameters of the stages from preprocessing to clustering."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from cellarbor.params.types import Count, NonNegative, Positive, Share, Widths


class _Training(TypedDict):
    optimiser: Literal["adam", "amsgrad", "adadelta", "rmsprop"]
    learning_rate: Positive
    decay: Literal["none", "one_cycle", "plateau"]
    batch_size: Annotated[int, Field(ge=2)] | None
    epochs: Annotated[int, Field(ge=0)] | None
    steps: Annotated[int, Field(ge=0)] | Literal["auto"] | None
    clip: Positive | None


def _ends(training: _Training) -> _Training:
    if training["epochs"] is None and training["steps"] is None:
        raise ValueError("give epochs or steps")
    return training


Training = Annotated[_Training, AfterValidator(_ends)]


class Preprocessing(TypedDict):
    n_genes: Annotated[int, Field(ge=2)] | None
    min_counts: NonNegative
    max_cells: Annotated[int, Field(ge=100)] | None


class Likelihood(TypedDict):
    distribution: Literal["zinb", "nb"]
    dispersion: Literal["gene", "cell"]
    link: Literal["softplus", "exp"]


class CountNetwork(TypedDict):
    layers: Widths
    activation: Literal["relu", "elu"]
    batch_norm: bool
    input_noise: NonNegative
    hidden_noise: NonNegative
    likelihood: Likelihood


class Denoising(TypedDict):
    network: CountNetwork
    start: Literal["torch", "glorot", "gene_means"]
    covariates: bool
    training: Training


class Pca(TypedDict):
    n_components: Count
    posterior: bool
    unit_variance: bool
    align_batches: bool


class Graph(TypedDict):
    n_neighbours: Annotated[int, Field(ge=2, le=200)]
    n_components: Count
    weighted: bool
    community: Literal["leiden", "multilevel"]
    resolution: Positive


class GraphNetwork(TypedDict):
    layers: Widths
    decoder: list[Count]
    adjacency: Literal["bilinear", "distance"]
    own_weight: Positive | None


class Gat(TypedDict):
    network: GraphNetwork
    start: Literal["random", "average"]
    gamma: Share
    edges: Count
    fanout: Count | None
    training: Training


class Discriminator(TypedDict):
    layers: Widths
    weight: NonNegative
    learning_rate: Positive


class Adversarial(TypedDict):
    prior: Literal["normal", "mixture"]
    discriminator: Discriminator
    training: Training


class Idec(TypedDict):
    weight: NonNegative
    tolerance: Share
    refresh: Count


class Clustering(TypedDict):
    starts: Count
    idec: Idec
    training: Training


class Tree(TypedDict):
    members: Annotated[int, Field(ge=1, le=50)]
    resolution: Positive
    separation: Annotated[float, Field(allow_inf_nan=False)]
    gap: Positive
    alpha: Share


class Section(TypedDict):
    n_clusters: Count | None
    batch_key: str | None
    condition_key: str | None
    label_key: str | None
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    device: Literal["auto", "cpu", "cuda"]
    progress: bool
    scheduler: str | None
    preprocessing: Preprocessing
    denoising: Denoising
    pca: Pca
    graph: Graph
    gat: Gat
    adversarial: Adversarial
    clustering: Clustering
    tree: Tree
