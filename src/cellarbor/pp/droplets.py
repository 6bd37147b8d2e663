"""Tell a raw droplet matrix from called cells, and find where its cells begin."""

import numpy as np


def empty_droplet_limit(totals: np.ndarray) -> float:
    """The total below which a sample's barcodes are empty droplets; 0 if they all look like cells."""
    if len(totals) < 200:
        return 0.0
    deep, typical = np.sort(totals)[-10], np.median(totals)
    return deep / 10 if typical < 100 and deep > 100 * typical else 0.0
