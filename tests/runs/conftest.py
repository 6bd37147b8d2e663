"""Runs in this process, which are quick, and as real commands, which can be killed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cellarbor import store
from cellarbor.params import CONF


@pytest.fixture(scope="session")
def counts_file(simulate, tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs") / "cells.h5ad"
    simulate(n_cells=150, n_genes=100).write_h5ad(path)
    return path


@pytest.fixture(scope="session")
def settings(quick):
    return {**quick, "tracking.enabled": False}


@pytest.fixture(scope="session")
def run(counts_file, settings):
    """Run a pipeline in this process, and return the record of its result, if there is one."""
    from cellarbor import session

    def run(out, pipeline="default", **changes):
        session.run(pipeline, {**settings, "input": str(counts_file), "out": str(out), **changes})
        return store.read_record(out) if (out / "cellarbor.json").exists() else None

    return run


@pytest.fixture(scope="session")
def finished(run, tmp_path_factory):
    """The output folder of an unbroken run. Copy it before changing it."""
    out = tmp_path_factory.mktemp("finished")
    run(out)
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


@pytest.fixture(scope="session")
def clusters_in():
    return lambda folder: pd.read_csv(folder / "clusters.csv", index_col=0)


@pytest.fixture
def start(tmp_path):
    """Start ``cellarbor`` or ``kedro`` in a folder of its own. Keywords are environment variables."""
    processes = []

    def start(program, *arguments, cwd=tmp_path, **environment):
        process = subprocess.Popen(
            [Path(sys.executable).with_name(program), *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db", **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def options(settings):
    """``--set`` options for a quick run."""
    return lambda **changes: [f"--set={key}={value}" for key, value in {**settings, **changes}.items()]


@pytest.fixture
def clone(tmp_path):
    """A Kedro project like the checkout, with a data folder of its own."""
    project = tmp_path / "clone"
    (project / "src").mkdir(parents=True)
    (project / "conf").symlink_to(CONF)
    shutil.copy(Path(__file__).parents[2] / "pyproject.toml", project)
    return project
