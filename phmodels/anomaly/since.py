"""The parameter `since`, which tells the history in a request from the readings to score."""

import json
from collections.abc import Callable
from datetime import UTC, datetime

from data_contracts.errors import InputError


def parse_since(text: str) -> Callable[[str], datetime]:
    """Each stream's last time not to score, from one time or a JSON object of one per stream."""
    try:
        if text.lstrip().startswith("{"):
            times = {name: _time(time) for name, time in json.loads(text).items()}
            return lambda stream: times.get(stream, datetime.min)
        shared = _time(text) if text else datetime.min
    except (ValueError, TypeError):
        raise InputError(
            'since must be a time such as 2024-03-31T14:00, or JSON like {"stream": "2024-03-31"}.'
        ) from None
    return lambda stream: shared


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
