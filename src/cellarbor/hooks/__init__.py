"""What happens around the steps of a Kedro run. The session makes a new set of hooks for each run."""
