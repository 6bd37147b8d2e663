"""From a table of runs to means, spreads and significance tests."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

#: What is compared, and under which circumstances.
RIVAL = ["method", "variant"]
SETTING = ["k_offset", "use_batches", "cells", "depth"]
ARM = RIVAL + SETTING

SCORES = [
    *("acc", "nmi", "nmi_max", "ari", "macro_f1", "rare_f1", "rare_ari", "seed_ari"),
    *("silhouette_labels", "silhouette", "davies_bouldin", "information", "n_clusters"),
    *("seconds", "cpu_seconds", "peak_mb"),
]
TESTED = ["acc", "nmi", "nmi_max", "ari"]

#: The ``dataset`` of rows that are taken across datasets.
ALL = "(all)"


def arm_name(run: Mapping[Any, Any]) -> str:
    """A method with its variant, and with the parts of its setting that ``run`` holds."""
    offset, cells, depth = (run.get(axis) for axis in ("k_offset", "cells", "depth"))
    parts = [run["method"], run["variant"]]
    if "k_offset" in run:
        parts.append("no K" if pd.isna(offset) else f"K{offset:+.0f}" if offset else "K given")
    if not run.get("use_batches", True):
        parts.append("no batches")
    if pd.notna(cells):
        parts.append(f"{cells:,.0f} cells")
    if depth and pd.notna(depth):
        parts.append(f"{depth:.0%} of counts" if depth < 1 else f"{depth:,.0f} counts")
    return ", ".join(filter(None, parts))


def finished(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that are compared: neither failures nor the trials of a search."""
    return runs[runs["error"].isna() & runs["trial"].isna()]


def _spread(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups = table.groupby(by, dropna=False, sort=False)
    spread = groups[SCORES].agg(["mean", "std"])
    spread.columns = [score if statistic == "mean" else f"{score}_sd" for score, statistic in spread]
    spread.insert(0, "n", groups.size().to_numpy())
    return spread.reset_index()


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean and standard deviation of each score over ``n`` seeds, then of those means over ``n`` datasets."""
    each = _spread(finished(runs), ["dataset", *ARM])
    if each["dataset"].nunique() == 1:
        return each
    return pd.concat([each, _spread(each.assign(dataset=ALL), ["dataset", *ARM])], ignore_index=True)


def _signed_rank(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Tests of two rivals' scores, indexed by dataset and seed, on the runs that both finished."""
    from scipy.stats import wilcoxon

    differences = (first[TESTED] - second[TESTED]).dropna()
    samples = dict(iter(differences.groupby("dataset", sort=False)))
    if len(samples) > 1:
        samples[ALL] = differences.groupby("dataset").mean()
    for dataset, sample in samples.items():
        for score in TESTED:
            # Equal clusters can differ in a score's last bits, which would count as a rank.
            values = sample[score].to_numpy().round(12)
            p_value = wilcoxon(values).pvalue if np.any(values) else 1.0
            yield {
                "dataset": dataset,
                "score": score,
                "n": len(values),
                "difference": values.mean(),
                "p_value": p_value,
            }


def compare(runs: pd.DataFrame, reference: str | None) -> pd.DataFrame:
    """Two-sided Wilcoxon signed-rank tests between rivals: over seeds, then over the datasets' seed means.

    ``difference`` is the method's mean less the rival's. The p-values are not adjusted for their number.
    """
    rows = []
    for setting, group in finished(runs).groupby(SETTING, dropna=False, sort=False):
        rivals = dict(iter(group.set_index(["dataset", "seed"]).groupby(RIVAL, sort=False)))
        for first, second in combinations(sorted(rivals, key=lambda rival: rival[0] != reference), 2):
            if reference in (None, first[0]):
                names = (*first, *second, *setting)
                pair = dict(zip([*RIVAL, "rival", "rival_variant", *SETTING], names, strict=True))
                rows += [pair | test for test in _signed_rank(rivals[first], rivals[second])]
    columns = ["dataset", *RIVAL, "rival", "rival_variant", *SETTING, "score", "n", "difference", "p_value"]
    return pd.DataFrame(rows, columns=columns)
