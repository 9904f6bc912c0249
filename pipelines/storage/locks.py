"""Locks between processes, or between machines. Either kind is freed if its holder dies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from pipelines.cluster import address
from pipelines.home import Home


def lock(home: Home, name: str, wait: bool = True) -> AbstractContextManager[object]:
    """Hold `name` for the block. Without `wait`, raise TimeoutError if another holds it."""
    if postgres := address(home, "POSTGRES"):
        return _advisory(postgres, name, wait)
    return home.lock(name).acquire(blocking=wait)


def is_held(home: Home, name: str) -> bool:
    try:
        with lock(home, name, wait=False):
            return False
    except TimeoutError:
        return True


@contextmanager
def _advisory(url: str, name: str, wait: bool) -> Iterator[None]:
    import psycopg2

    with closing(psycopg2.connect(url.replace("+psycopg2", "", 1))) as connection:
        connection.autocommit = True
        cursor, function = connection.cursor(), "advisory_lock" if wait else "try_advisory_lock"
        cursor.execute(f"SELECT pg_{function}(hashtextextended(%s, 0))", [f"phflow {name}"])
        if cursor.fetchone()[0] is False:
            raise TimeoutError(name)
        yield
