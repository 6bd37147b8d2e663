names:
  type: MemoryDataset
  copy_mode: assign

doublets:
  type: pandas.ParquetDataset
  filepath: data/08_reporting/doublets.parquet
  versioned: true
  metadata: { kedro-viz: { layer: reporting } }

markers:
  type: MemoryDataset
  copy_mode: assign
