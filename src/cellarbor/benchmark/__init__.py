"""Methods × datasets × seeds: plan the runs, run those that are not saved yet, and compare them."""
