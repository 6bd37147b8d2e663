evaluation:
  silhouette_cells: 3000  # the silhouette is quadratic in cells, so it is taken on a sample
  picture_cells: 10000

benchmark:
  experiment: comparison  # one of `experiments`
  datasets: null          # names of files in the `input` folder or, with no `input`, of the papers' datasets
  seeds: 3                # how many, counting up from `seed`
  reference: null         # the method that the others are tested against; null tests every pair
  rare_share: 0.05        # a type is rare under this share of the cells
  trials: 20              # of a search
  objective: silhouette   # of a search; ari, nmi and acc use the labels

  # Each of these replaces the experiment's own.
  methods: null
  variants: null
  k_offsets: null
  use_batches: null
  cells: null
  depths: null
  search: null
  picture: null

  # What an experiment leaves out is as in `comparison`.
  experiments:
    comparison:
      methods: [default, aae_sc, scdrha, scdeepcluster, dca, pca_kmeans, leiden]
      variants: [{name: "", set: {}}]
      k_offsets: [0]      # K given is the true number of types plus this; null gives no K
      use_batches: [true] # whether methods get `batch_key`, in the files that have that column
      cells: [null]       # subsample to this many cells
      depths: [null]      # downsample each cell to this many counts or, below 1, to this share of them
      search: []
      picture: none
