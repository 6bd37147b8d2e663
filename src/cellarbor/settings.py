"""Kedro's settings for the project."""

import os

from cellarbor.context import Context
from cellarbor.session import Session

# Kedro reports each command to its makers unless told not to. It loads this file before it does.
os.environ["KEDRO_DISABLE_TELEMETRY"] = "true"

SESSION_CLASS = Session
CONTEXT_CLASS = Context
# Viz's hooks write statistics into the working folder, which runs at the same time would share.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
