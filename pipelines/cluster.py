"""The services that many machines share. Their addresses hold secrets, so only the environment
gives them. Each works without the others, but for Redis, which needs them all.
"""

import os
from typing import Literal

from pipelines.home import Home

Service = Literal["POSTGRES", "REDIS", "TABLES", "WEBHOOK"]


def address(home: Home, service: Service) -> str:
    """PHFLOW_<SERVICE>_URL, or empty. A home of made-up data keeps to itself."""
    from pipelines.settings import load_settings

    url = os.environ.get(f"PHFLOW_{service}_URL", "")
    return "" if not url or load_settings(home).synthetic else url
