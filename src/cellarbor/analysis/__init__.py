"""What follows clustering: markers, the UMAP, doublets, sample tables, names, denoised genes and new samples."""
