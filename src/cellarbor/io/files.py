"""Opening users' files: missing paths, archives, and libraries' errors as refusals."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from cellarbor.errors import CellarborError, unknown_name
from cellarbor.io.limits import check_disk

#: Archives, and compressed files of the formats that cannot be read as a stream.
PACKED = re.compile(r".*\.(?:zip|tgz|tar(?:\.gz|\.bz2|\.xz)?|(?:h5ad|h5|hdf5|loom)\.(?:gz|bz2))", re.I)


def existing(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        if path.parent.is_dir():
            raise unknown_name("file or folder", str(path), path.parent.iterdir())
        raise CellarborError(f"There is no file or folder {str(path)!r}. Check the path.")
    return path


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Name ``path`` in a refusal, and make one of whatever a library raises on a damaged file."""
    try:
        yield
    except CellarborError as error:
        raise CellarborError(
            str(error) if str(path) in str(error) else f"{path}: {error}"
        ) from error.__cause__
    except UnicodeDecodeError as error:
        raise CellarborError(
            f"{path} is neither UTF-8 text nor another format that can be read. If it is a table or a "
            "spreadsheet, save it as 'CSV UTF-8'."
        ) from error
    except PermissionError as error:
        raise CellarborError(f"{path} cannot be read: {error}. Check its permissions.") from error
    except MemoryError as error:
        raise CellarborError(f"{path} needs more than the free memory. Use a larger machine.") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise CellarborError(
            f"{path} cannot be read, and may be cut off or damaged ({cause}). Copy or export it again."
        ) from error


def unpack(path: Path, folder: Path) -> None:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            check_disk(sum(member.file_size for member in archive.infolist()), folder)
            archive.extractall(folder)
    elif re.search(r"\.t(?:ar|gz)(?:\.\w+)?$", path.name, re.I):
        with tarfile.open(path) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                check_disk(member.size, folder)
                tar.extract(member, folder, filter="data")
    else:
        check_disk(path.stat().st_size, folder)
        with pa.input_stream(path) as packed, (folder / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
