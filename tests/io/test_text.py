"""Count tables as people save them."""

import gzip
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import cellarbor as ca
from cellarbor.io import matrices


def lines(change):
    return lambda text: "\n".join(change(text.splitlines())) + "\n"


SAVED_AS = {
    "title": lambda text: "Raw counts, run 3\n\n" + text,
    "padded title": lambda text: "Raw counts" + "," * 30 + "\n" + "," * 30 + "\n" + text,
    "comments": lambda text: "# made by a pipeline, v2\n# on Monday\n" + text + "# end\n",
    "long preamble": lambda text: "".join(f"!Series_{n}\tvalue\n" for n in range(10)) + text,
    "commented header": lambda text: "# " + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing delimiters": lambda text: text.replace("\n", ",\n"),
    "trailing delimiters below the header": lines(lambda rows: [rows[0], *(row + "," for row in rows[1:])]),
    "no final newline": str.rstrip,
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "aligned columns": lambda text: text.replace(",", "   "),
    "repeated header": lines(lambda rows: [*rows[:5], rows[0], *rows[5:]]),
    "footnote": lambda text: text + "\nExported from the core facility\n",
    "row numbers": lines(lambda rows: [f"{n or ''},{row}" for n, row in enumerate(rows)]),
    "decimal commas": lambda text: re.sub(r";(\d+)", r";\1,0", text.replace(",", ";")),
    "exponents": lambda text: re.sub(r",(\d+)", lambda match: f",{int(match[1]):e}", text),
    "totals": lines(
        lambda rows: [rows[0] + ",Total", *(row + ",99" for row in rows[1:]), "Total" + ",9" * 31]
    ),
    "HTSeq's tallies": lambda text: text + "__no_feature" + ",7" * 30 + "\n",
}


@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_saved_equals_the_clean_one(change, table, same, tmp_path):
    (tmp_path / "a.csv").write_text(change(table.T.to_csv(index_label="gene")), newline="")
    same(ca.read(tmp_path / "a.csv"), table)


def test_featurecounts_annotations_are_not_cells(table, same, tmp_path):
    annotations = pd.DataFrame(
        {"Chr": "1;1", "Start": 100, "End": 900, "Strand": "+", "Length": 800}, table.columns
    )
    text = pd.concat([annotations, table.T], axis=1).to_csv(sep="\t", index_label="Geneid")
    (tmp_path / "a.txt").write_text(
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "a.gtf"\n' + text
    )
    counts = ca.read(tmp_path / "a.txt")
    same(counts, table)
    assert list(counts.var["Length"]) == [800] * 24


@pytest.mark.parametrize("genes_in", ["rows", "columns"])
def test_labels_inside_a_table_become_metadata(genes_in, table, write, same, tmp_path):
    labels = pd.DataFrame({"kind": ["T cell", "B, naive"] * 15, "cluster": [1, 2, 3] * 10}, table.index)
    counts = ca.read(write.text(pd.concat([labels, table], axis=1), tmp_path, genes_in))
    same(counts, table)
    assert counts.obs.to_dict("list") == labels.to_dict("list")


@pytest.mark.parametrize("genes_in", ["rows", "columns"])
@pytest.mark.parametrize("corner", [False, "", "gene_id"])
def test_numeric_gene_ids_are_names(genes_in, corner, table, write, same, tmp_path):
    table.columns = [str(7157 + 13 * n) for n in range(24)]
    same(ca.read(write.text(table, tmp_path, genes_in, index_label=corner)), table)


def test_numbers_that_may_be_names_or_counts_are_refused(table, write, refusal, tmp_path):
    table.columns = [str(7157 + 13 * n) for n in range(24)]
    assert "could be counts or numeric names" in refusal(write.text(table, tmp_path, index_label="locus"))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
def test_missing_names_cost_no_row_or_column(header, index, table, write, tmp_path):
    counts = ca.read(write.text(table, tmp_path, header=header, index=index), genes_in="rows")
    np.testing.assert_array_equal(counts.X.toarray(), table)


def test_names_that_do_not_show_the_orientation_stop_the_read(table, write, same, refusal, tmp_path):
    table = table.set_axis([f"a{n}" for n in range(30)]).set_axis([f"b{n}" for n in range(24)], axis=1)
    path = write.text(table, tmp_path)
    assert "--genes-in rows or --genes-in columns" in refusal(path)
    same(ca.read(path, genes_in="rows"), table)
    same(ca.read(path, genes_in="columns"), table.T)
    assert "'rows'" in refusal(path, genes_in="row")


def test_repeated_and_date_like_genes_are_kept_and_reported(table, write, notes, tmp_path):
    table.columns = ["1-Mar", "2-Sep", "1-Mar", "NA", *table.columns[4:]]
    counts = ca.read(write.text(table, tmp_path))
    assert list(counts.var_names[:4]) == ["1-Mar", "2-Sep", "1-Mar-1", "NA"]
    np.testing.assert_array_equal(counts.X.toarray(), table)
    assert "dates are kept as they are: '1-Mar', '2-Sep'" in notes(counts)


@pytest.mark.parametrize(
    ("spelt", "value"), [("12 345", 12345), ("1,234,567", 1234567), ("11.480,5", 11480.5), ("1e+05", 1e5)]
)
def test_unambiguous_spellings_of_a_number(spelt, value, table, write, tmp_path):
    table = table.astype(object)
    table.iloc[3, 2] = spelt
    assert ca.read(write.text(table, tmp_path, sep="\t")).X[3, 2] == value


@pytest.mark.parametrize("spelt", ["1.234", "1,234", "2.000"])
def test_a_possible_thousands_separator_is_not_guessed(spelt, table, write, refusal, tmp_path):
    table = table.astype(object)
    table.iloc[3, 2] = spelt
    assert f"Line 4 has '{spelt}'" in refusal(write.text(table, tmp_path, sep=";"))
    table.iloc[5, 20] = f"0{spelt[1]}5"
    assert ca.read(write.text(table, tmp_path, sep=";")).X[3, 2] == np.float32(spelt.replace(",", "."))


@pytest.mark.parametrize("bad", ["", "NA", "-1", "inf", "#DIV/0!", "about 2"])
@pytest.mark.parametrize("gene", [0, 23])
def test_a_bad_entry_is_named(bad, gene, table, write, refusal, tmp_path):
    table = table.astype(object)
    table.iloc[29, gene] = bad
    message = refusal(write.text(table, tmp_path))
    assert table.index[29] in message and table.columns[gene] in message


@pytest.mark.parametrize("genes_in", ["rows", "columns"])
def test_a_cell_of_missing_values_is_not_taken_for_an_annotation(genes_in, table, write, refusal, tmp_path):
    table = table.astype(float)
    table.iloc[0] = np.nan
    assert table.index[0] in refusal(write.text(table, tmp_path, genes_in, na_rep="NA"))


def test_cut_off_and_foreign_files_are_refused(table, refusal, tmp_path):
    text = table.T.to_csv().encode()
    cases = {
        "cut.csv": (text[:-30], "Line 25"),
        "cut.csv.gz": (gzip.compress(text)[:-20], "cut off"),
        "long.csv": (text + b"TP53" + b",1" * 31, "Line 26"),
        "empty.csv": (b"", "empty"),
        "header.csv": (text.splitlines()[0], "no full row"),
        "wide.txt": (text.decode().encode("utf-16"), "CSV UTF-8"),
    }
    for name, (content, cause) in cases.items():
        (tmp_path / name).write_bytes(content)
        message = refusal(tmp_path / name)
        assert name in message and cause in message


def test_a_long_table_with_a_repeated_pair_is_refused(refusal, tmp_path):
    (tmp_path / "a.tsv").write_text("gene\tcell\tcount\nACTB\tAAA\t1\nLYZ\tAAA\t2\nACTB\tAAA\t3\n")
    assert "two lines for gene 'ACTB'" in refusal(tmp_path / "a.tsv")


def test_no_dense_copy_is_held(named, tmp_path, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_VALUES", 50_000)
    table = named(np.zeros((600, 1), int))
    row = ",0" * 590 + ",3" * 10
    text = "".join(f"ZNF{n}{row}\n" for n in range(10_000))
    (tmp_path / "a.csv").write_text(",".join(table.index) + "\n" + text)
    tracemalloc.start()
    counts = ca.read(tmp_path / "a.csv")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts.shape == (600, 10_000) and counts.X.sum() == 300_000
    assert peak < 600 * 10_000 * 4 / 2
