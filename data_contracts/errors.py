"""The one error type whose message is written for users."""


class InputError(ValueError):
    """Data, settings or a request that cannot be used.

    The message names the cause and holds no sensitive value, so it may be shown and logged whole.
    """
