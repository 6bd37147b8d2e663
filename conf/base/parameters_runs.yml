# The output folder. null: a folder under data/results, named after the input and the method.
out: null
# Take a step's saved output when its input, its parameters and the code are unchanged.
reuse: true

tracking:
  enabled: true
  experiment: cellarbor
  # null: the input, the method, K and the seed.
  run_name: null
