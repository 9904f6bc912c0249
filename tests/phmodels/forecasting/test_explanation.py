import numpy as np
import pandas as pd
import pytest

from phmodels.forecasting.explanation import Explanation

pytestmark = pytest.mark.xdist_group("obesity-models")
INPUTS = pd.DataFrame({"a": [2.0, 0], "b": [3.0, 1], "c": [-1.5, 0], "d": [0.26, 0]})


def explain(inputs):
    def forecast(hidden):
        return inputs.assign(**dict.fromkeys(hidden, 0)).eval("10 + a + a * b + c + d").to_numpy()

    return Explanation.of(forecast, inputs)


def test_shapley_values_worked_by_hand():
    explanation = explain(INPUTS)
    np.testing.assert_allclose(explanation.values, [[2 + 3, 3, -1.5, 0.26], [0, 0, 0, 0]])
    assert explanation.reasons() == [
        "10.0 to start; a +5.0; b +3.0; c -1.5; the rest +0.3",
        "10.0 to start",
    ]


def test_one_forecast_alone_survives_the_reply_and_leaves_the_random_state():
    np.random.seed(1)
    read = Explanation.read(explain(INPUTS[:1]).columns()["explanation"])
    assert np.random.random() == np.random.RandomState(1).random()
    assert (read.base + read.values.sum(axis=1)).tolist() == pytest.approx([16.76])
    pd.testing.assert_frame_equal(read.inputs, INPUTS[:1])
