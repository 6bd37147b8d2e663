"""The papers' five datasets, from their authors' repositories at a fixed commit."""

from pathlib import Path
from urllib.parse import quote

from cellarbor.errors import CellarborError, unknown_name

_SCDEEPCLUSTER = "ttgump/scDeepCluster/ff7f29d003be7112c6a3dcab37c44d461423647d/scRNA-seq data"
_SCDRHA = "WHY-17/SCDRHA/c7c3c12b3e60f8a747650c242ebd3395adb5b0de"

#: Name → its path on the server, and its SHA-256 where we have had the file to hash.
FILES = {
    "10X_PBMC": (f"{_SCDEEPCLUSTER}/10X_PBMC.h5", None),
    "mouse_bladder_cell": (f"{_SCDEEPCLUSTER}/mouse_bladder_cell.h5", None),
    "worm_neuron_cell": (
        f"{_SCDEEPCLUSTER}/worm_neuron_cell.h5",
        "4f2a3c4b8492bcd11d957a8a74098ba258c271d714718c175854a7c44b1e31e6",
    ),
    "mouse_ES_cell": (f"{_SCDEEPCLUSTER}/mouse_ES_cell.h5", None),
    "Zeisel": (f"{_SCDRHA}/Zeisel.zip", None),
}


def fetch(name: str, server: str, cache: str | None) -> Path:
    """The file of a paper's dataset, downloaded once into ``cache`` or the user's cache folder."""
    import pooch

    if name not in FILES:
        raise unknown_name("published dataset", name, FILES)
    path, digest = FILES[name]
    url, folder = f"{server.rstrip('/')}/{quote(path)}", cache or pooch.os_cache("cellarbor")
    try:
        return Path(pooch.retrieve(url, digest, fname=Path(path).name, path=folder))
    except (OSError, ValueError) as error:
        raise CellarborError(
            f"Could not download {url} ({error}). Save the file in {folder}, or give a copy as input."
        ) from error
