# The default method. docs/parameters.md explains each setting; presets.yml lists how the others differ.

n_clusters: null # null: the method chooses
batch_key: null
condition_key: null
label_key: null # read by evaluation and label transfer only
seed: 0
device: auto
progress: true
scheduler: null # a Dask scheduler's address

preprocessing:
  n_genes: 2000 # null: every gene with min_counts
  min_counts: 1
  max_cells: 20000 # larger data train on a sketch of this size; null: on all cells

denoising:
  network:
    layers: [128, 64, 32]
    activation: elu
    batch_norm: false
    input_noise: 1.5
    hidden_noise: 0.0
    likelihood: { distribution: zinb, dispersion: gene, link: exp }
  start: gene_means
  covariates: true
  training:
    { optimiser: adam, learning_rate: 6.0e-3, decay: one_cycle, batch_size: 128, epochs: null, steps: auto, clip: null }

pca:
  n_components: 32
  posterior: true
  unit_variance: true
  align_batches: true

graph:
  n_neighbours: 15 # counting the cell itself
  n_components: 32
  weighted: true
  community: leiden
  resolution: 3.0

gat:
  network: { layers: [32], decoder: [], adjacency: distance, own_weight: 4.0 }
  start: average
  gamma: 0.1
  edges: 1
  fanout: 7 # neighbours sampled for each cell in training; null: all
  training:
    { optimiser: adam, learning_rate: 1.0e-3, decay: one_cycle, batch_size: 256, epochs: null, steps: 60, clip: null }

adversarial:
  prior: mixture
  discriminator: { layers: [128, 64, 32], weight: 0.01, learning_rate: 1.0e-3 }
  training:
    { optimiser: adam, learning_rate: 1.0e-3, decay: one_cycle, batch_size: 256, epochs: null, steps: 30, clip: null }

clustering:
  starts: 20 # of k-means, in the methods that use it
  idec: { weight: 0.1, tolerance: 1.0e-3, refresh: 1 }
  training:
    { optimiser: adam, learning_rate: 1.0e-3, decay: none, batch_size: 256, epochs: null, steps: 30, clip: null }

tree:
  members: 7
  resolution: 2.0
  separation: 0.35
  gap: 6.0
  alpha: 1.0e-3
