"""Networks, losses and graph algorithms, on torch, numpy and scipy alone."""
