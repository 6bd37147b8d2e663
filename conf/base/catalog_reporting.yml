doublets:
  type: pandas.ParquetDataset
  filepath: data/08_reporting/doublets.parquet
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

# These are made again at each run, and end up in the output folder.
names: &passed_on
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: reporting}}

markers: *passed_on

report: *passed_on

reference: &unlayered
  type: MemoryDataset
  copy_mode: assign

prediction: *unlayered
