"""Join a table of cell annotations by cell name, never by row order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from cellarbor.errors import CellarborError
from cellarbor.io.annotations import add_column, typed
from cellarbor.io.names import listing, numbered
from cellarbor.io.samples import SAMPLE_KEY, qualified


def join_metadata(obs: pd.DataFrame, table: pd.DataFrame, path: Path, notes: list[str]) -> None:
    """Add the table's columns to ``obs``, in place."""
    table = table.drop_duplicates()
    column, cells, names = _best_key(obs, table, path, notes)
    if column in obs.index and not column.isdecimal():
        raise CellarborError(
            f"{path} starts with the cell {column!r}. Add a header line that names its columns."
        )
    if (repeated := names[names.duplicated() & names.isin(cells)]).size:
        raise CellarborError(
            f"{path} has different rows for the cells {listing(repeated.unique())}. Keep one each."
        )
    used = names.isin(cells)
    positions = names[used].get_indexer(cells)
    for name in table.columns.drop(column):
        values = pd.Series(typed(table[name].to_numpy()[used], table.attrs["delimiter"], notes))
        if (positions < 0).any() and values.dtype.kind == "i":
            values = values.astype("Int64")
        add_column(obs, name or "unnamed", values.reindex(positions), notes)
    if (positions < 0).any():
        missing = obs.index[positions < 0]
        notes.append(
            f"{path.name} has no row for {len(missing):,} of {len(obs):,} cells: {listing(missing)}."
        )
    if not used.all():
        extra = table[column][~used]
        notes.append(f"{len(extra):,} names in {path.name} are not among the cells: {listing(extra)}.")


def _best_key(
    obs: pd.DataFrame, table: pd.DataFrame, path: Path, notes: list[str]
) -> tuple[str, pd.Index, pd.Index]:
    """The column of names that matches most cells, and both sides' names as they are compared."""
    best, most = None, 0
    for column, cells, names, loose in _keys(obs, table):
        if (matched := int(cells.isin(names).sum())) > most:
            best, most = (column, cells, names, loose), matched
        if most == len(obs):
            break
    # Cells without names are numbered from 0, and a table's own numbering could be shifted against that.
    if best is None or (most < len(obs) and obs.index.equals(numbered(len(obs)).index)):
        first = f"its first column has {listing(table.iloc[:2, 0])}" if table.size else "it has no rows"
        raise CellarborError(
            f"No column of {path} has the cells' names: they are like {listing(obs.index[:2])}, and {first}. "
            "Add a column with those names."
        )
    if best[3]:
        notes.append(
            f"Cell names were matched to {path.name} taking '.' for '-' and leaving out a final '-1'."
        )
    return best[:3]


def _keys(obs: pd.DataFrame, table: pd.DataFrame) -> Iterator[tuple[str, pd.Index, pd.Index, bool]]:
    """Ways to compare names, the strictest first."""
    cell_keys = [obs.index]
    if SAMPLE_KEY in obs:
        cell_keys.append(qualified(obs[SAMPLE_KEY], obs.index))
    sample = next((name for name in table if name.lower() == SAMPLE_KEY), None)
    for loose in (False, True):
        spell = _loosely if loose else pd.Index
        for cells in (cells for cells in map(spell, cell_keys) if cells.is_unique):
            for column in table:
                yield column, cells, spell(table[column]), loose
                if sample is not None and column != sample:
                    yield column, cells, spell(qualified(table[sample], table[column])), loose


def _loosely(names: pd.Index | pd.Series) -> pd.Index:
    """R turns AAAC-1 into AAAC.1, and Seurat may drop the suffix."""
    return pd.Index([name.replace(".", "-").removesuffix("-1") for name in np.asarray(names)], dtype=object)
