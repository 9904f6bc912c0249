"""Telling PHFLOW_WEBHOOK_URL of a run that failed, or of a load that is held."""

from collections.abc import Sequence

from data_contracts.errors import InputError
from pipelines.cluster import address
from pipelines.home import Home, qualified
from pipelines.progress import log
from pipelines.settings import HttpSettings


def notify(
    home: Home,
    event: str,
    domain: str,
    dataset: str,
    messages: Sequence[str],
    run_id: str = "",
) -> None:
    """`event` is failed or held. Chat services show `text`. A dead webhook fails nothing."""
    if not messages or not (url := address(home, "WEBHOOK")):
        return
    from pipelines.ingest.http import Http

    text = f"phflow: {qualified(domain, dataset)} {event}. {' '.join(messages)}"
    body = {"event": event, "domain": domain, "dataset": dataset, "run_id": run_id}
    # A file's name is text, and Slack would take <!channel> for a command.
    body["text"] = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    try:
        Http(HttpSettings(timeout=10, attempts=3)).post(url, body | {"messages": list(messages)})
    except InputError as error:
        log.warning("The webhook was not told: %s", error)
