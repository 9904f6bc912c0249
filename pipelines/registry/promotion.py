"""The gate that a candidate passes to become champion. It looks at validation losses only."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pipelines.step import Check


@dataclass(frozen=True)
class Champion:
    version: str
    is_replaceable: bool
    """Whether the candidate serves all that this version's callers rely on."""
    loss_today: Callable[[], float]
    """Reruns the champion's method and settings on today's data; called only if it matters."""
    is_pinned: bool = False
    learned_from_erased: bool = False


def gate(loss: float, naive_loss: float, champion: Champion | None) -> Check:
    if champion is None:
        return Check(passed=True, description="the first champion")
    if not champion.is_replaceable:
        return Check(
            passed=False, description="its signature or outcome differs from the champion's"
        )
    if champion.learned_from_erased:
        return Check(passed=True, description="the champion learned from a person since erased")
    if champion.is_pinned:
        return Check(passed=False, description=f"the rollback to version {champion.version} holds")
    if loss > naive_loss:
        against = f"{loss:.4f} against {naive_loss:.4f}"
        return Check(passed=False, description=f"it loses to the naive baseline ({against})")
    rival = champion.loss_today()
    if math.isinf(rival):
        why = f"it beats the naive baseline, and version {champion.version} cannot be rerun"
        return Check(passed=True, description=why)
    passed = loss <= rival + 1e-9
    verdict = "it matches or beats" if passed else "it loses to"
    return Check(
        passed=passed,
        description=f"{verdict} version {champion.version}'s settings on today's validation data "
        f"({loss:.4f} against {rival:.4f})",
    )
