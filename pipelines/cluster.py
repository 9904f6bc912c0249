"""Services outside the home. Their addresses hold secrets, so only the environment gives them."""

import os
from importlib.util import find_spec
from typing import Literal

from data_contracts.errors import InputError
from pipelines.home import Home

Service = Literal["POSTGRES", "REDIS", "TABLES", "WEBHOOK"]


def address(home: Home, service: Service) -> str:
    """PHFLOW_<SERVICE>_URL, or empty. A home of made-up data keeps to itself."""
    from pipelines.settings import is_synthetic

    url = os.environ.get(f"PHFLOW_{service}_URL", "")
    if not url or is_synthetic(home):
        return ""
    if service in ("POSTGRES", "REDIS"):
        require_extra()
    return url


def require_extra() -> None:
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres"))):
        raise InputError('Postgres and workers need more packages: pip install ".[cluster]"')
