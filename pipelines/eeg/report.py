"""The facts of the EEG report; its words are in `eeg.html.jinja`."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from data_contracts.eeg import COHORT, VALIDATION
from phmodels.eeg.descriptions import reworded
from phmodels.eeg.scores import by_condition, by_recording, leaderboard, with_intervals
from phmodels.eeg.settings import PAPER
from phmodels.eeg.spectra import BANDS, band_power
from phmodels.eeg.tower import SCALES
from phmodels.eeg.validation import AS_RECORDED, CANDIDATES
from phmodels.eeg.windows import Windows
from pipelines.eeg import charts
from pipelines.eeg.cohort import labelled_windows
from pipelines.eeg.domain import EEG, MODEL, REPORT
from pipelines.home import qualified
from pipelines.reports.page import write_page
from pipelines.step import Result, Step

SMALLEST_GROUP, MOST_CONTRASTS = 11, 6


def write_report(step: Step) -> Result:
    rows, settings = step.tables.read(VALIDATION), step.last(VALIDATION).settings
    own = rows[(rows["candidate"] == PAPER) & (rows["condition"] == AS_RECORDED)]
    subjects = own.groupby("label")["group"].nunique()
    champion = step.registry.version(qualified(MODEL.name, step.dataset), "champion")
    with labelled_windows(step.tables) as windows:
        maps = _maps(windows, own) if subjects.min() >= SMALLEST_GROUP else {}
    return write_page(
        step,
        EEG,
        REPORT,
        model={"name": champion.name, "version": champion.version},
        validated=champion.tags.get("fingerprint") == step.fingerprint_of(MODEL),
        labels=windows.labels,
        sites=windows.sites,
        windows=len(own),
        folds=own["fold"].nunique(),
        cohort=step.last(COHORT).figures,
        board=leaderboard(rows, AS_RECORDED).to_dict("index"),
        conditions=by_condition(rows, PAPER),
        whole=with_intervals(by_recording(own), windows.labels),
        rewordings=reworded(
            windows.labels, settings["learning"]["wordings"], settings["rewordings"]
        ),
        candidates=CANDIDATES,
        paper=PAPER,
        maps=maps,
        smallest_group=SMALLEST_GROUP,
    )


def _maps(windows: Windows, own: pd.DataFrame) -> dict[str, Any]:
    mean = np.mean(list(own["counted"]), axis=0)
    sites, bands, scales = np.split(mean, [len(windows.sites), -len(SCALES)])
    others = [pd.Series(bands, list(BANDS), name="Bands"), pd.Series(scales, SCALES, name="Scales")]
    return {
        "counted": charts.counted(pd.Series(sites, windows.sites), others),
        "power": charts.power_maps(_contrasts(windows)),
    }


def _contrasts(windows: Windows) -> dict[str, pd.DataFrame]:
    """Each label's mean band power less the last label's, each window set against its own level."""
    total = torch.zeros(len(windows.labels), len(windows.sites), len(BANDS))
    weight = torch.zeros_like(total)
    for positions, x in windows.batches():
        decibels = 10 * band_power(x).mean(2).log10()
        decibels -= decibels.nanmean((1, 2), keepdim=True)
        known = windows.weights[positions, None, None] * decibels.isfinite()
        total.index_add_(0, windows.targets[positions], known * decibels.nan_to_num(0, 0, 0))
        weight.index_add_(0, windows.targets[positions], known)
    *means, last = (total / weight).numpy()
    return {
        f"{label} minus {windows.labels[-1]}": pd.DataFrame(mean - last, windows.sites, list(BANDS))
        for label, mean in zip(windows.labels, means[:MOST_CONTRASTS], strict=False)
    }
