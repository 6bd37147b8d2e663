"""The neighbour graph and its communities."""

import numpy as np
import torch

from cellarbor.artefacts import Components, Graph
from cellarbor.models.communities import communities
from cellarbor.models.device import pick_device
from cellarbor.models.neighbours import neighbour_table
from cellarbor.params import training


def build_graph(components: Components, graph: training.Graph, seed: int, device: str) -> Graph:
    points = torch.tensor(components.features[:, : graph["n_components"]], device=pick_device(device))
    neighbours = neighbour_table(points, graph["n_neighbours"]).astype(np.int32)
    pieces = communities(neighbours, graph["community"], graph["resolution"], seed)
    return Graph(neighbours, points.shape[1], pieces)
