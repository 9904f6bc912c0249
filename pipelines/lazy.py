"""Naming a function without importing its module, so that commands start quickly."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class _Lazy:
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return resolve_name(self.name)(*arguments)


def lazy(name: str) -> Callable[..., Any]:
    """The function `package.module:function`, imported when it is first called."""
    return _Lazy(name)
