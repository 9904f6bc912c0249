"""Keeping patients' values out of errors that nobody foresaw."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data_contracts.errors import InputError
from pipelines.domain import Domain
from pipelines.errors import PassingError


@contextmanager
def withholding(domain: Domain) -> Iterator[None]:
    """Libraries quote values in their errors. With restricted data, only type and place get out."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if not any(source.restricted for source in domain.sources):
            raise
        frames = traceback.extract_tb(error.__traceback__)[1:][-12:]
        place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
        raise PassingError(
            f"{type(error).__name__}{cause} at {place}. "
            "Its message is withheld, since it may quote a patient's data."
        ) from None
