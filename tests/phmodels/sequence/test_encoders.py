import pytest
import torch

from phmodels.sequence.catalogue import ENCODERS, STEPWISE
from phmodels.sequence.encoder import Size
from phmodels.sequence.mixers import moving_average
from phmodels.training import seeded

pytestmark = pytest.mark.xdist_group("obesity-models")


def built(name, steps):
    with seeded(0):
        return ENCODERS[name](Size(3, steps, width=16)), torch.randn(6, steps, 3)


@pytest.mark.parametrize("name", ENCODERS)
def test_the_summary_reads_every_input_of_its_own_sequence_with_every_weight(name):
    encoder, x = built(name, 13)
    summary = encoder(x.requires_grad_())
    assert summary.shape == (6, 16)
    (summary[1:] * torch.arange(16)).sum().backward()
    assert x.grad[1:].abs().sum(0).all()
    assert not x.grad[0].any()
    assert [name for name, weights in encoder.named_parameters() if not weights.grad.any()] == []


@pytest.mark.parametrize("name", ENCODERS)
def test_one_step_is_enough(name):
    encoder, x = built(name, 1)
    assert encoder(x).isfinite().all()
    assert name not in STEPWISE or encoder.states(x).shape == (6, 1, 16)


@pytest.mark.parametrize("name", ["lstm", "gru", "tcn", "mamba"])
def test_a_causal_encoders_state_ignores_later_steps(name):
    encoder, x = built(name, 9)
    changed = torch.cat([x[:, :5], -x[:, 5:]], dim=1)
    torch.testing.assert_close(encoder.states(x)[:, :5], encoder.states(changed)[:, :5])


def test_itransformer_gives_the_other_features_no_order():
    encoder, x = built("itransformer", 9)
    torch.testing.assert_close(encoder(x), encoder(x[..., [0, 2, 1]]))


def test_timemixers_trend_repeats_the_ends():
    assert moving_average(torch.tensor([[[3.0, 6, 0, 9]]])).flatten().tolist() == [4, 3, 5, 6]
