"""torch's optimisers, through their functional forms: the classes import the compiler, which takes a second."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor
from torch.optim.adadelta import adadelta
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

OptimiserName = Literal["adam", "amsgrad", "adadelta", "rmsprop"]
_N_MOMENTS = {"adam": 2, "amsgrad": 3, "adadelta": 2, "rmsprop": 1}


class Optimiser:
    """Minimises a loss over ``parameters``. Decay rates are Keras's, in which the papers' programs were written."""

    def __init__(self, parameters: Iterable[Tensor], name: OptimiserName, clip: float | None = None) -> None:
        self.parameters = [each for each in parameters if each.requires_grad]
        self.name, self.clip = name, clip
        self.moments = [[torch.zeros_like(p) for p in self.parameters] for _ in range(_N_MOMENTS[name])]
        # Only the fused Adam kernel wants its step counters on the device.
        fused = name in ("adam", "amsgrad")
        self.steps = [torch.zeros((), device=p.device if fused else "cpu") for p in self.parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        """One update."""
        gradients = [
            g.contiguous() for g in torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        ]
        with torch.no_grad():
            if self.clip is not None:
                gradients = [gradient.clamp(-self.clip, self.clip) for gradient in gradients]
            self._update(gradients, rate)

    def _update(self, gradients: list[Tensor], rate: float) -> None:
        first, second, third = [*self.moments, [], []][:3]
        state = (self.parameters, gradients, first, second)
        # fmt: off
        if self.name == "adadelta":
            adadelta(*state, self.steps, lr=rate, rho=0.95, eps=1e-6, weight_decay=0, maximize=False)
        elif self.name == "rmsprop":
            rmsprop(*state, third, self.steps, lr=rate, alpha=0.9, eps=1e-7, weight_decay=0, momentum=0,
                    centered=False)
        else:
            adam(*state, third, self.steps, fused=True, amsgrad=self.name == "amsgrad", beta1=0.9,
                 beta2=0.999, lr=rate, weight_decay=0, eps=1e-8, maximize=False)
        # fmt: on
