"""Steps as Kedro nodes."""

import re
from collections.abc import Iterable

from kedro.pipeline import Node, Pipeline

from cellarbor.stages.step import Step

#: The modular pipelines, in the order in which the default method runs them.
STAGES = (
    "ingestion",
    "preprocessing",
    "denoising",
    "pca",
    "graph",
    "gat",
    "adversarial",
    "clustering",
    "evaluation",
    "reporting",
)


def from_steps(steps: Iterable[Step]) -> Pipeline:
    """A node for each step, named by its title and tagged with its stage."""
    return Pipeline(
        Node(
            step.function,
            list(step.inputs),
            step.output,
            name=re.sub(r"[^\w-]+", "_", step.title).strip("_"),
            tags=[step.stage, *step.tags],
        )
        for step in steps
    )


def stage_of(node: Node) -> str:
    """The stage of a step; the node's own name if it belongs to none."""
    return next((stage for stage in STAGES if stage in node.tags), node.name)
