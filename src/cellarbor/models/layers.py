"""Building blocks shared by the networks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import nn

from cellarbor.artefacts import History, Network

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU}


def perceptron(widths: Sequence[int]) -> nn.Sequential:
    """Linear layers of these widths, input first, with ReLU between them."""
    layers = [module for sizes in pairwise(widths) for module in (nn.Linear(*sizes), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Storable(nn.Module):
    """A network that is rebuilt from the keyword arguments in ``architecture``, and its weights."""

    def __init__(self, **architecture: object) -> None:
        super().__init__()
        self.architecture = architecture

    def store(self, latent: torch.Tensor, history: History) -> Network:
        weights = {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}
        return Network(self.architecture, weights, latent.cpu().numpy(), history)

    @classmethod
    def load(cls, network: Network, device: torch.device) -> Self:
        with torch.random.fork_rng(devices=[]):
            module = cls(**network.architecture)
        module.load_state_dict({name: torch.tensor(np.asarray(w)) for name, w in network.weights.items()})
        return module.to(device).eval()
