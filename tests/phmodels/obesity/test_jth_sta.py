import math

import pytest
import torch

from phmodels.obesity.jth_sta import JthSta, Sta
from phmodels.obesity.settings import Network
from phmodels.sequence.encoder import sinusoid


def test_the_position_code_is_the_transformers():
    assert sinusoid(3, 4)[2].tolist() == pytest.approx(
        [math.sin(2), math.cos(2), math.sin(0.02), math.cos(0.02)]
    )


def test_stas_constraint_is_decay_times_correlation():
    sta = Sta(2, Network(tau=2))
    sta.start_from(torch.tensor([[[1.0, 3], [2, 1], [3, 2]]]))  # the correlation is -0.5
    factor = sta.constraint(3).exp().reshape(3, 2, 3, 2)
    assert factor[0, 0, 0, 0].item() == pytest.approx(1)
    assert factor[2, 0, 0, 1].item() == pytest.approx(math.exp(-1) * 0.5)


def test_the_loss_is_the_mean_of_both_branches_plus_their_disagreement():
    network = JthSta(2, 1, 1, 1, Network(consistency=0.1))
    loss = network.loss(torch.tensor([[[1.0], [4.0]]]), torch.tensor([[2.0]]), torch.ones(1, 1))
    assert loss.item() == pytest.approx(0.5 * 1 + 0.5 * 4 + 0.1 * 9)


@pytest.mark.parametrize(
    ("settings", "branches"),
    [
        ({}, 2),
        ({"jth": False}, 1),
        ({"sta": False}, 1),
        ({"width": 128, "heads": 8, "layers": 2}, 2),
    ],
)
def test_every_part_learns(settings, branches):
    network = JthSta(5, 2, 3, 3, Network(**settings))
    inputs = torch.randn(8, 4, 5), torch.randn(8, 2), torch.arange(8) % 3
    assert torch.equal(network(*inputs), torch.zeros(8, branches, 3))
    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    for _ in range(2):
        network.loss(network(*inputs), torch.randn(8, 3), torch.ones(8, 3)).backward()
        optimizer.step()
    assert [name for name, weights in network.named_parameters() if not weights.grad.any()] == []
