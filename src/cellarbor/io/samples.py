"""Several samples as one dataset."""

import numpy as np
import pandas as pd
from scipy import sparse

#: ``obs``: the sample of each cell, when several were read.
SAMPLE_KEY = "sample"
#: ``var``: true for a gene that some sample does not list, so that its zeros there are not observations.
UNLISTED_KEY = "cellarbor_unlisted"


def align_genes(matrix: sparse.csr_matrix, genes: pd.Index, wanted: pd.Index) -> sparse.csr_matrix:
    """The columns ``wanted``, with zeros for those that are not among ``genes``."""
    if genes.equals(wanted):
        return matrix
    target = wanted.get_indexer(genes)
    kept = matrix if (target >= 0).all() else matrix[:, target >= 0]
    columns = target[target >= 0].astype(np.int32)[kept.indices]
    return sparse.csr_matrix((kept.data, columns, kept.indptr), (kept.shape[0], len(wanted))).sorted_indices()
