"""Where a run writes, and how it is recorded. None of these changes a result."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

Name = Annotated[str, Field(min_length=1)]


class Tracking(TypedDict):
    enabled: bool
    experiment: Name
    run_name: Name | None


class Section(TypedDict):
    out: Name | None
    reuse: bool
    tracking: Tracking
