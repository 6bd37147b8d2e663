"""Principal components."""

import torch
from torch import Tensor


def principal_axes(matrix: Tensor, n_components: int) -> tuple[Tensor, Tensor]:
    """The mean row and the leading axes (columns × components), by randomised SVD. Centres ``matrix``."""
    mean = matrix.mean(0)
    rank = max(1, min(len(matrix) - 1, matrix.shape[1]))
    _, _, axes = torch.svd_lowrank(matrix.sub_(mean), q=min(n_components + 10, rank), niter=2)
    return mean, axes[:, :n_components].contiguous()
