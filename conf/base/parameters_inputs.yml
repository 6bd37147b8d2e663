input: null  # a file or folder, or a list of them; null is the built-in example
layer: null  # the slot with the counts: X, raw or a layer's name; null judges the slots by their values

ingestion:
  genes_in: null  # rows or columns; null decides from the names
  samples: null  # a sample sheet, instead of input: path, sample and any other columns
  metadata: null  # a table of cell annotations, joined by cell name

qc:
  remove_empty_droplets: true  # acts only on a sample that is a raw droplet matrix
  min_counts: null  # remove cells with fewer counts
  min_genes: null  # remove cells with fewer detected genes
  max_pct_mito: null  # remove cells with a higher mitochondrial percentage
  flag_mads: 3.0  # flag, but keep, cells this many median absolute deviations worse than their sample
  mito_genes: null  # names or ids; null recognises the usual prefixes and human and mouse Ensembl ids
