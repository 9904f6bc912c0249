"""An alert in words: what was seen, and what was expected."""

import numpy as np
import pandas as pd

from phmodels.anomaly.evidence import Finding
from phmodels.anomaly.features import Context
from phmodels.anomaly.lessons import WARM_UP

TOO_EARLY = f"Not judged: fewer than {WARM_UP} readings came before."


def explain(context: Context, finding: Finding, judged: pd.DataFrame) -> list[str]:
    values = context.series.values
    reasons = [TOO_EARLY if at < WARM_UP else "" for at in range(len(values))]
    for at in np.flatnonzero(judged["alert"]).tolist():
        # Enough decimals to show a tenth of the normal range.
        decimals = int(np.clip(1 - np.floor(np.log10(finding.margin[at])), 0, 9))
        run = min(int(finding.run[at]), at + 1)
        mean, norm = values[at + 1 - run : at + 1].mean(), finding.norm[at]
        numbers = (values[at], *judged.loc[at, ["expected", "low", "high"]], mean, norm)
        seen, expected, low, high, lately, usually = (_plain(n, decimals) for n in numbers)
        text = f"Saw {seen}, expected {expected} (normally {low} to {high})."
        side = "above" if mean > norm else "below"
        if run > 1:
            text += f" The last {run} readings averaged {lately}, {side} the normal {usually}."
        elif usually != expected:
            text += f" That is far {side} the stream's usual level of {usually}."
        reasons[at] = text
    return reasons


def _plain(number: float, decimals: int) -> str:
    text = f"{number:z,.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text
