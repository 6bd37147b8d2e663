"""Each method as a table of steps. Kedro turns the steps into nodes; the API loops over them."""

from collections.abc import Iterable
from functools import reduce
from operator import getitem
from typing import Any

from cellarbor.pp.qc import measure_cells
from cellarbor.stages import (
    adversarial,
    baselines,
    clustering,
    denoising,
    evaluation,
    gat,
    graph,
    ingestion,
    pca,
    preprocessing,
    refinement,
    reporting,
)
from cellarbor.stages.step import Step

_RUN = ":seed :device :progress"


def _step(stage: str, title: str, function: Any, inputs: str, output: str) -> Step:
    """``inputs`` are separated by spaces, and ``:name`` is a parameter. A step that takes a device is tagged."""
    names = tuple(f"params{name}" if name.startswith(":") else name for name in inputs.split())
    return Step(stage, title, function, names, output, ("gpu",) if "params:device" in names else ())


# fmt: off
_PREPARE = (
    *ingestion.STEPS,
    _step("evaluation", "Check the design", preprocessing.check_design,
          "counts :batch_key :condition_key :label_key", "design"),
    _step("preprocessing", "Measure cell quality", measure_cells, "counts :batch_key :qc", "cells"),
    _step("clustering", "Check the number of clusters", clustering.check_n_clusters,
          "cells :n_clusters", "request"),
    _step("preprocessing", "Select variable genes", preprocessing.select_genes,
          "counts cells :batch_key :preprocessing", "genes"),
    _step("preprocessing", "Gather training cells", preprocessing.gather_training_set,
          "counts cells genes :batch_key :preprocessing :seed", "training_set"),
)
_DENOISE = _step("denoising", "Train the ZINB autoencoder", denoising.train_denoiser,
                 f"training_set :denoising {_RUN}", "denoiser")
_GRAPH = (
    _DENOISE,
    _step("pca", "PCA of denoised expression", pca.find_components,
          "training_set :pca :seed :device denoiser", "components"),
    _step("graph", "Link nearest neighbours", graph.build_graph, "components :graph :seed :device", "graph"),
    _step("gat", "Train the GAT autoencoder", gat.train_gat, f"components graph :gat {_RUN}", "gat_network"),
)
_COUNT_IDEC = (
    _step("clustering", "Refine with IDEC", refinement.refine_counts,
          f"training_set denoiser :clustering :n_clusters {_RUN}", "idec_network"),
    _step("clustering", "Assign cells to centres", clustering.partition_idec, "idec_network", "partition"),
    _step("clustering", "Assemble the model", clustering.count_model,
          "training_set partition denoiser idec_network", "model"),
)
_GRAPH_MODEL = "training_set partition denoiser components graph gat_network idec_network"
_PLACE = _step("clustering", "Place every cell", clustering.place_cells,
               "counts cells training_set model :batch_key :device", "placement")
_CUT = _step("clustering", "Cut into clusters", clustering.cut_as_asked,
             "placement model cells request", "clusters")


def _graph_idec(network: str) -> Step:
    return _step("clustering", "Refine with IDEC", refinement.refine_graph,
                 f"components graph {network} :gat :clustering {_RUN}", "idec_network")


def _kmeans(codes: str) -> Step:
    return _step("clustering", "Run k-means", clustering.partition_kmeans,
                 f"{codes} :clustering :n_clusters :seed", "partition")


_TRAIN = {
    "default": (
        *_GRAPH,
        _step("adversarial", "Train against the discriminator", adversarial.regularise_graph,
              f"components graph gat_network :gat :adversarial {_RUN}", "adversarial_network"),
        _graph_idec("adversarial_network"),
        _step("clustering", "Grow the tree of clusters", clustering.partition_tree,
              "training_set graph idec_network :seed", "partition"),
        _step("clustering", "Assemble the model", clustering.graph_model,
              f"{_GRAPH_MODEL} adversarial_network", "model"),
        _PLACE,
    ),
    "aae_sc": (
        _step("adversarial", "Pretrain against the discriminator", adversarial.pretrain_counts,
              f"training_set :denoising :adversarial {_RUN}", "denoiser"),
        *_COUNT_IDEC,
        _PLACE,
    ),
    "scdeepcluster": (_DENOISE, *_COUNT_IDEC, _PLACE),
    "scdrha": (
        *_GRAPH,
        _graph_idec("gat_network"),
        _kmeans("idec_network"),
        _step("clustering", "Assemble the model", clustering.graph_model, _GRAPH_MODEL, "model"),
        _PLACE,
    ),
    "dca": (
        _DENOISE,
        _kmeans("denoiser"),
        _step("clustering", "Assemble the model", clustering.count_model,
              "training_set partition denoiser", "model"),
        _PLACE,
    ),
    "pca_kmeans": (
        _step("pca", "PCA of scaled counts", pca.find_components,
              "training_set :pca :seed :device", "components"),
        _kmeans("components"),
        _step("clustering", "Assemble the model", clustering.pca_model,
              "training_set partition components", "model"),
        _PLACE,
    ),
    "leiden": baselines.LEIDEN_STEPS,
}
# fmt: on

#: Method name → its steps as far as ``clusters``.
CLUSTERING = {name: (*_PREPARE, *steps, _CUT) for name, steps in _TRAIN.items()}
#: Method name → all of its steps.
METHODS = {name: (*steps, *evaluation.STEPS, *reporting.STEPS) for name, steps in CLUSTERING.items()}


def run(steps: Iterable[Step], params: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    """``known``, plus the output of each step that it lacks. The input ``parameters`` is all of ``params``."""
    values = dict(known)

    def value(name: str) -> Any:
        if name.startswith("params:"):
            return reduce(getitem, name.removeprefix("params:").split("."), params)
        return params if name == "parameters" else values[name]

    for step in steps:
        if step.output not in values:
            values[step.output] = step.function(*map(value, step.inputs))
    return values
