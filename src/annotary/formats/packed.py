"""Guards around a file that another library unpacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from annotary.errors import InputError

MAX_UNPACKED = 1_000_000_000


def check_size(path: Path) -> None:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{path} unpacks to more than {MAX_UNPACKED:,} bytes. Split it.")


@contextmanager
def opening(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # On a damaged file, these libraries raise errors of any kind.
        why = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read as {kind} ({why}). Check the path, or save it again with no "
            "password."
        ) from None
