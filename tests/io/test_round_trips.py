"""A random matrix, written in each format and orientation, reads back the same."""

import csv
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import cellarbor as ca
from cellarbor.io import matrices


@st.composite
def count_matrices(draw):
    """From nearly empty to full, whole or fractional, with counts up to 1e7."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 30)), draw(st.integers(2, 30))
    values = rng.poisson(draw(st.sampled_from([0.05, 1, 30])) * rng.lognormal(0, 1, (shape[0], 1)), shape)
    values[rng.integers(shape[0]), rng.integers(shape[1])] = draw(st.sampled_from([50, 70_000, 10**7]))
    if draw(st.booleans()):
        values = values + (values > 0) * rng.integers(4, size=shape) / 4
        values[:, 0] += 10 * np.arange(shape[0])  # Depths differ, or it would be normalised.
    return values


def options(**choices):
    return st.fixed_dictionaries({name: st.sampled_from(values) for name, values in choices.items()})


STORAGE = [sparse.csr_matrix, sparse.csc_matrix, np.asarray]
FORMATS = {
    "h5ad": options(convert=STORAGE),
    "zarr": options(convert=STORAGE, version=[2, 3]),
    "loom": options(chunks=[None, (2, 1), (1, 2)]),
    "mtx": options(
        prefix=["", "GSM1_x_"], suffix=["", ".gz"], features=["features", "genes"], columns=[1, 2, 3]
    ),
    "tenx_h5": options(version=[2, 3]),
    "long": options(),
    "archive": options(format=["zip", "gztar"]),
    "text": options(
        genes_in=["rows", "columns"],
        name=["a.csv", "a.txt.gz", "a.tsv.bz2", "a.csv.zip"],
        sep=[",", "\t", ";", " "],
        quoting=[csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL],
        index_label=[False, "id"],
        lineterminator=["\n", "\r\n"],
        encoding=["utf-8", "utf-8-sig"],
    ),
}


@pytest.mark.parametrize("format", FORMATS)
def test_written_counts_read_back(format, write, named, same, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_VALUES", 64)

    @settings(max_examples={"text": 150, "zarr": 6}.get(format, 15))
    @given(count_matrices(), FORMATS[format])
    def reads_back(values, options):
        with tempfile.TemporaryDirectory() as folder:
            same(ca.read(getattr(write, format)(named(values), Path(folder), **options)), named(values))

    reads_back()


@given(count_matrices(), st.booleans())
def test_x_and_y_read_back_in_either_orientation(values, transposed):
    labels = np.arange(len(values)) % 3
    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(f"{folder}/a.h5", "w") as file:
            file.update(X=values.T if transposed else values, Y=labels.astype(float))
        is_square = values.shape[0] == values.shape[1]
        counts = ca.read(f"{folder}/a.h5", genes_in="rows" if transposed and is_square else None)
    np.testing.assert_array_equal(counts.X.toarray(), values.astype(np.float32))
    assert list(counts.obs["Y"]) == [str(label) for label in labels]
