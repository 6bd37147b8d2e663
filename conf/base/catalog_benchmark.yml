# benchmark_runs, benchmark_summary and benchmark_tests.
"benchmark_{table}":
  type: pandas.ParquetDataset
  filepath: data/08_reporting/benchmark_{table}.parquet
  versioned: true
  metadata: {kedro-viz: {layer: evaluation}}
