"""What follows clustering: markers, the UMAP, doublets, samples, names, denoising and prediction."""
