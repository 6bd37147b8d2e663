"""Several samples, sample sheets and metadata tables."""

import numpy as np
import pandas as pd
import pytest

import cellarbor as ca


@pytest.mark.parametrize(
    "tail", ["outs", "outs/filtered_feature_bc_matrix", "filtered_gene_bc_matrices/hg19"]
)
def test_folders_with_the_same_name_and_barcodes(tail, table, write, same, tmp_path):
    counts = ca.read(
        [write.mtx(table * n, tmp_path / name / tail) for n, name in enumerate(["ctrl", "stim"], 1)]
    )
    same(counts, pd.concat([table.add_prefix("ctrl_", axis=0), (table * 2).add_prefix("stim_", axis=0)]))
    assert list(counts.obs["sample"]) == ["ctrl"] * 30 + ["stim"] * 30
    assert ca.io.UNLISTED_KEY not in counts.var


def test_formats_mix_and_unlisted_genes_are_marked(table, write, same, tmp_path):
    first, second = table.iloc[:10, :20], table.iloc[10:, :1:-1]
    counts = ca.read([write.h5ad(first, tmp_path), write.text(second, tmp_path)])
    expected = pd.concat([first, second]).fillna(0)
    same(counts, expected)
    assert set(counts.var_names[counts.var[ca.io.UNLISTED_KEY]]) == {*table.columns[:2], *table.columns[20:]}
    assert list(counts.obs["sample"].cat.categories) == ["a.h5ad", "a.csv"]
    counts.write_h5ad(tmp_path / "joined.h5ad")


def test_genes_are_matched_by_id_when_a_symbol_changed(table, write, same, tmp_path):
    folders = [write.mtx(table[:10], tmp_path / "old"), write.mtx(table[10:], tmp_path / "new")]
    features = folders[1] / "features.tsv"
    features.write_text(features.read_text().replace("\tLYZ", "\tLYZ9"))
    same(ca.read(folders), table)


def test_samples_that_cannot_be_joined(table, write, refusal, tmp_path):
    path = write.h5ad(table, tmp_path)
    assert "share only 0 genes" in refusal(
        [path, write.text(table.rename(columns=str.title), tmp_path, name="b.csv")]
    )
    assert "comes twice" in refusal([path, path])


def test_a_sample_sheet(table, write, same, refusal, tmp_path):
    write.mtx(table[:10], tmp_path / "run 1")
    h5ad, sheet = write.h5ad(table[10:], tmp_path), tmp_path / "sheet.csv"
    sheet.write_text("\ufeffSample;Path;condition;day\r\n007;run 1;ctrl;1\r\n7;a.h5ad;stim;2\r\n;;;\r\n")
    counts = ca.read(samples=sheet)
    same(counts, table)
    assert counts.obs.drop_duplicates().to_numpy().tolist() == [["007", "ctrl", 1], ["7", "stim", 2]]
    files = ca.io.input_files(None, {"genes_in": None, "samples": str(sheet), "metadata": None})
    assert set(files) == {sheet, h5ad, *(tmp_path / "run 1").iterdir()}
    assert "Both" in refusal(h5ad, samples=sheet)
    for text, cause in {
        "paths,sample\na.h5ad,a": "nearest are 'paths'",
        "path,sample\na.h5ad,a\nrun 1,a": "'a' comes twice",
        "path,sample\na.h5ad,\nrun 1,a": "without a path or a sample",
        "path,sample\nrun 2,a": "run 1",
    }.items():
        sheet.write_text(text)
        assert cause in refusal(samples=sheet)


@pytest.fixture
def labels(table):
    return pd.DataFrame({"type": ["CD4+ T (naive)", "=SUM(A1)", "B; <b>"] * 10}, table.index)


@pytest.fixture
def joined(table, write, tmp_path):
    def joined(text):
        (tmp_path / "cells.csv").write_text(text)
        return ca.read(write.h5ad(table, tmp_path), metadata=tmp_path / "cells.csv")

    return joined


@pytest.mark.parametrize(
    "save",
    [
        lambda labels: labels.to_csv(),
        lambda labels: labels.to_csv(sep="\t", index_label=False),
        lambda labels: labels.to_csv(sep=" ", index_label="barcode"),
        lambda labels: "Cell types\n\n" + labels.to_csv(index_label="barcode"),
        lambda labels: "Cell types,\n" + labels.to_csv(index_label="barcode"),
        lambda labels: "# labels, final\n" + labels.to_csv(index_label="cell"),
        lambda labels: labels.assign(name=labels.index).to_csv(index=False),
        lambda labels: labels.rename(lambda name: name.replace("-", ".")).to_csv(),
        lambda labels: pd.concat([labels, labels]).to_csv(),
    ],
)
def test_metadata_join_by_name_not_by_order(save, labels, joined):
    assert joined(save(labels.sample(frac=1, random_state=0))).obs.to_dict("list") == labels.to_dict("list")


def test_unmatched_names_are_reported(labels, joined, caplog):
    counts = joined(labels[2:].to_csv() + "stranger,B\n")
    assert counts.obs["type"][:2].isna().all() and list(counts.obs["type"][2:]) == list(labels["type"][2:])
    assert "no row for 2 of 30 cells" in caplog.text and "not among the cells: 'stranger'" in caplog.text


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1.0", "2.0", "3"], [1, 2, 3]),
        (["0,5", "1,250", "2"], [0.5, 1.25, 2]),
        (["007", "7", "8"], ["007", "7", "8"]),
        (["1.1", "1.10", "2"], ["1.1", "1.10", "2"]),
        (["25.096", "900", "1.200"], ["25.096", "900", "1.200"]),
        (["None", "IFN", "1E5"], ["None", "IFN", "1E5"]),
    ],
)
def test_values_become_numbers_only_when_that_is_safe(texts, values, table, joined):
    column = joined(pd.DataFrame({"a": texts * 10}, table.index).to_csv(sep=";")).obs["a"]
    assert column[:3].tolist() == values


def test_a_possible_thousands_separator_is_reported(table, joined, caplog):
    joined(pd.DataFrame({"reads": "25,096"}, table.index).to_csv())
    assert "'25,096' stays text" in caplog.text


def test_metadata_that_cannot_be_joined(labels, joined):
    for text, cause in {
        labels.to_csv(index=False): "No column",
        labels.to_csv(header=False): "Add a header",
        labels.to_csv() + f"{labels.index[0]},other\n": "different rows",
        labels.to_csv() + "x,y,z\n": "Line 32 has 3 fields",
    }.items():
        with pytest.raises(ca.CellarborError, match=cause):
            joined(text)


def test_numbered_cells_are_not_joined_to_a_shifted_numbering(table, write, labels, refusal, tmp_path):
    labels.set_axis(np.arange(1, 31)).to_csv(tmp_path / "cells.csv")
    assert "No column" in refusal(write.text(table, tmp_path, header=False), metadata=tmp_path / "cells.csv")


def test_metadata_of_samples_with_the_same_barcodes(table, write, labels, refusal, tmp_path):
    folders = [write.mtx(table, tmp_path / name) for name in "ab"]
    both = pd.concat([labels.assign(sample="b"), labels.assign(sample="a", type="other")])
    both.to_csv(tmp_path / "cells.csv", index_label="barcode")
    obs = ca.read(folders, metadata=tmp_path / "cells.csv").obs
    assert list(obs) == ["sample", "type"] and list(obs["type"]) == ["other"] * 30 + list(labels["type"])
    labels.to_csv(tmp_path / "cells.csv")
    assert "they are like 'a_AAAA" in refusal(folders, metadata=tmp_path / "cells.csv")


def test_an_existing_column_is_not_lost(adata, labels, tmp_path):
    adata.obs["type"] = "old"
    adata.write_h5ad(tmp_path / "a.h5ad")
    labels.to_csv(tmp_path / "cells.csv")
    obs = ca.read(tmp_path / "a.h5ad", metadata=tmp_path / "cells.csv").obs
    assert list(obs["type"]) == list(labels["type"]) and set(obs["type_original"]) == {"old"}
