"""Fixtures for every test: simulated counts, parameters that train in a moment, and the shared data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import settings
from scipy import sparse

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def _simulate(
    n_cells=300, n_genes=200, n_types=3, n_batches=1, depth=800, depth_sd=0.3, batch_sd=0.4, seed=0
):
    """Overdispersed counts with ``obs["cell_type"]`` and ``obs["batch"]``. A type raises a tenth of genes."""
    rng = np.random.default_rng(seed)
    types, batches = np.arange(n_cells) % n_types, rng.integers(n_batches, size=n_cells)
    profiles = rng.lognormal(0, 1, n_genes) * np.where(rng.random((n_types, n_genes)) < 0.1, 8, 1)
    shares = profiles[types] * rng.lognormal(0, batch_sd, (n_batches, n_genes))[batches]
    mean = shares / shares.sum(1, keepdims=True) * depth * rng.lognormal(0, depth_sd, (n_cells, 1))
    counts = rng.poisson(rng.gamma(5, mean / 5)).astype(np.float32)
    obs = pd.DataFrame(
        {"cell_type": [f"type{each}" for each in types], "batch": [f"batch{each}" for each in batches]},
        [f"cell{each}" for each in range(n_cells)],
        dtype="category",
    )
    var = pd.DataFrame(index=[f"gene{each}" for each in range(n_genes)])
    return AnnData(sparse.csr_matrix(counts), obs=obs, var=var)


@pytest.fixture(scope="session", autouse=True)
def _own_mlflow_store(tmp_path_factory):
    """No test writes to the checkout's store, or to a server that the developer has configured."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db")
        yield


@pytest.fixture(scope="session")
def simulate():
    return _simulate


@pytest.fixture(scope="session")
def quick():
    """Overrides, by dotted name, with which any method takes about a second on simulated counts."""
    return {
        "denoising.training.steps": 100,
        "gat.training.steps": 10,
        "adversarial.training.steps": 5,
        "clustering.training.steps": 5,
        "progress": False,
    }


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets and format samples, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
