"""``report.html``: one file that works offline, whose size does not grow with the number of cells."""

from cellarbor.report.page import render

__all__ = ["render"]
