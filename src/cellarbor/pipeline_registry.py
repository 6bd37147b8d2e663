"""Kedro's pipelines: one for each stage and each method, from the table of steps, and the others by name."""

from kedro.pipeline import Pipeline

from cellarbor.methods import METHODS
from cellarbor.pipelines import STAGES, benchmark, biology, from_steps


def register_pipelines() -> dict[str, Pipeline]:
    methods = {name: from_steps(steps) for name, steps in METHODS.items()}
    return {
        "__default__": methods["default"],
        **methods,
        **{stage: methods["default"].only_nodes_with_tags(stage) for stage in STAGES},
        **biology.create_pipelines(),
        "benchmark": benchmark.create_pipeline(),
    }
