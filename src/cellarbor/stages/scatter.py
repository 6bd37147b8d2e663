"""Plain pictures of groups of cells in a plane."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

#: Dark shades first, so that the ten largest groups differ most.
COLOURS = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
MAX_NAMES = 40


def principal_plane(points: np.ndarray) -> np.ndarray:
    """The first two principal components; zeros stand in for a missing one."""
    centred = np.pad(points - points.mean(0), ((0, 0), (0, 1)))
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, [-1, -2]]


def scatter_grid(panels: Mapping[str, np.ndarray], groups: pd.Series) -> Figure:
    """One titled panel for each layout of the same cells, with each group named at its median."""
    named = pd.Categorical(groups).remove_unused_categories()
    figure = Figure(figsize=(5.5 * len(panels), 5), dpi=110)
    figure.subplots_adjust(0.02, 0.02, 0.98, 0.92, wspace=0.04)
    for axes, (title, xy) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        size = float(np.clip(12_000 / len(xy), 1, 30))
        axes.scatter(*xy.T, s=size, c=COLOURS[named.codes % len(COLOURS)], linewidths=0)
        for code, name in enumerate(named.categories[:MAX_NAMES]):
            x, y = np.median(xy[named.codes == code], axis=0)
            axes.text(x, y, str(name), ha="center", va="center", weight="bold", parse_math=False)
        axes.set_title(title, parse_math=False)
        axes.set(xticks=[], yticks=[])
    return figure
