"""The gate that a candidate passes to become champion. It looks at validation losses only."""

from collections.abc import Callable
from dataclasses import dataclass

from pipelines.step import Check


@dataclass(frozen=True)
class Champion:
    version: str
    signature: str
    loss_today: Callable[[], float]
    """Reruns the champion's method and settings on today's data; called only if it matters."""


def gate(loss: float, signature: str, naive_loss: float, champion: Champion | None) -> Check:
    if champion is None:
        return Check(passed=True, description="the first champion")
    if signature != champion.signature:
        return Check(
            passed=False, description="its signature or outcome differs from the champion's"
        )
    if loss > naive_loss:
        against = f"{loss:.4f} against {naive_loss:.4f}"
        return Check(passed=False, description=f"it loses to the naive baseline ({against})")
    rival = champion.loss_today()
    passed = loss <= rival + 1e-9
    verdict = "it matches or beats" if passed else "it loses to"
    return Check(
        passed=passed,
        description=f"{verdict} version {champion.version}'s settings on today's validation data "
        f"({loss:.4f} against {rival:.4f})",
    )
