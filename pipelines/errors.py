"""The error that is worth another try."""

from data_contracts.errors import InputError


class PassingError(InputError):
    """A fault that another try may not meet."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait
