import numpy as np
import pandas as pd
import pytest

from phmodels.drift import stability


def test_the_index_of_two_categories_by_hand():
    before, after = (pd.Series(["a"] * n + ["b"] * (10_000 - n)) for n in (5000, 8000))
    assert stability(before, after)[0] == pytest.approx(0.3 * np.log(1.6 / 0.4), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "shifted"),
    [(lambda x: x, False), (lambda x: x + 1.5, True), (lambda x: x.mask(x.index % 2 == 0), True)],
)
def test_a_shift_or_a_gap_passes_the_limit_and_chance_does_not(change, shifted):
    random = np.random.default_rng(0)
    before = pd.Series(random.normal(size=2000))
    for _ in range(20):
        value, limit = stability(before, change(pd.Series(random.normal(size=60))))
        assert (value > limit) == shifted
