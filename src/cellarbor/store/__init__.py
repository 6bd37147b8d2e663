"""Everything that cellarbor keeps on disk: records, models, AnnData files and output folders. No Kedro."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellarbor.store.files import atomic
    from cellarbor.store.folder import OutputFolder, read_record
    from cellarbor.store.h5ad import read_result, write_result
    from cellarbor.store.records import load_model, load_record, save_model, save_record

__all__ = [
    "OutputFolder",
    "atomic",
    "load_model",
    "load_record",
    "read_record",
    "read_result",
    "save_model",
    "save_record",
    "write_result",
]


def __getattr__(name: str) -> Any:
    """Load on first use, so that locking or pruning a folder does not wait for NumPy."""
    if name in __all__:
        for module in ("files", "folder", "records", "h5ad"):
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
