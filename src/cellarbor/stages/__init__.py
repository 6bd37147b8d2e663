"""The stages of every method, as plain functions of artefacts and parameters."""
