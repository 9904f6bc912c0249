import math

import pytest
import torch

from phmodels.healthnet.acam import Acam
from phmodels.healthnet.fusion import coarsened
from phmodels.healthnet.graph import GraphConvolution, from_edges, normalised, over_neighbours
from phmodels.healthnet.network import HealthNet
from phmodels.healthnet.settings import NO_ACAM, AcamSettings, HealthNetSettings
from phmodels.healthnet.temporal import AttentionPool, GatedRecurrence
from phmodels.training import seeded

CHAIN = from_edges(torch.tensor([[0, 1], [1, 2], [2, 3]]), nodes=5)  # the last node is isolated


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0):
        yield


def test_the_adjacency_is_normalised_by_degrees_in_every_form():
    dense = CHAIN.to_dense()
    assert dense[0, 1] == pytest.approx(1 / math.sqrt(2))
    assert dense[1, 2] == pytest.approx(1 / 2)
    torch.testing.assert_close(normalised((dense > 0).float()), dense)
    x = torch.randn(2, 5, 3, 4)
    expected = torch.einsum("vu,bumd->bvmd", dense, x)
    for adjacency in (CHAIN, dense, dense.expand(2, 5, 5)):
        torch.testing.assert_close(over_neighbours(adjacency, x), expected)


def test_two_hops_reach_two_neighbours_away_and_no_further():
    h = torch.randn(1, 5, 16, requires_grad=True)
    GraphConvolution(16, hops=2)(h, CHAIN)[0, 0].sum().backward()
    assert (h.grad[0].abs().sum(1) > 0).tolist() == [True, True, True, False, False]


def test_the_recurrence_follows_equations_10_to_12():
    layer, y, z = GatedRecurrence(3), torch.randn(1, 4, 3), torch.zeros(1, 3)
    for step in y.unbind(1):
        g, i, news = (layer.from_input(step) + layer.from_state(z)).chunk(3, -1)
        z = g.sigmoid() * z + i.sigmoid() * (news / 2).tanh()
    torch.testing.assert_close(layer(y)[:, -1], z)


def test_coarse_steps_end_at_the_newest():
    x = torch.arange(11.0)[:, None]
    assert coarsened(x, 3, reach=2).ravel().tolist() == [6, 9]
    assert coarsened(x, 20, reach=2).ravel().tolist() == [5]


def test_attention_avoids_an_odd_step():
    less, times = Acam(1, AcamSettings(sensitivity=1)).attention(torch.tensor([0, math.log(2), 0]))
    weights = AttentionPool(4).weights(torch.ones(3, 4), less, times)
    torch.testing.assert_close(weights, torch.tensor([0.4, 0.2, 0.4]))


def test_a_gap_is_filled_from_history_and_the_neighbours_rise():
    x = torch.tensor([1.0, 5, 9, 9, 3])[None, :, None, None].repeat(1, 1, 8, 1)
    x[0, :, -1] += 1
    x[0, [0, 4], -1] = torch.nan
    filled = Acam(1, AcamSettings(repair=False))(x, CHAIN).values[0, :, -1, 0]
    assert 1.2 < filled[0] < 2
    assert filled[[1, 4]].tolist() == pytest.approx([6, 3], abs=1e-3)
    assert Acam(1, NO_ACAM)(x, CHAIN).values[0, :, -1, 0].tolist() == [1, 6, 10, 10, 3]


def test_a_spike_is_repaired_and_the_step_after_it_is_kept():
    clean = torch.randn(1, 5, 20, 1) / 10
    acam, spiked = Acam(1, AcamSettings()), clean.clone()
    acam.start_from(clean)
    spiked[0, 1, 10] += 3
    adjusted = acam(spiked, CHAIN)
    assert adjusted.anomaly[0, 1, :, 0].argmax() == 10
    assert (adjusted.values - clean).abs().max() < 0.4


def test_confidence_falls_where_a_series_is_unsteady():
    x = torch.randn(1, 5, 30, 1) * torch.tensor([0.1, 1]).repeat_interleave(15)[:, None]
    acam = Acam(1, AcamSettings(repair=False))
    acam.start_from(x)
    confidence = acam(x, CHAIN).confidence
    assert confidence[:, :, 5:15].mean() > 2 * confidence[:, :, 20:].mean()
    acam.penalty(confidence).backward()
    assert acam.confidence.smoothing.grad != 0


def test_acam_does_not_see_the_future():
    x = torch.randn(2, 5, 12, 2).masked_fill(torch.rand(2, 5, 12, 2) < 0.3, torch.nan)
    acam, changed = Acam(2, AcamSettings()), x.clone()
    changed[:, :, 8:] = 7
    for before, after in zip(acam(x, CHAIN), acam(changed, CHAIN), strict=True):
        torch.testing.assert_close(before[:, :, :8], after[:, :, :8])


@pytest.mark.parametrize("steps", [1, 9])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"hops": 0, "fusion": False, "cross_feature": False, "temporal_attention": False},
        {"acam": NO_ACAM, "scales": (1,), "layers": 2},
        {"acam": AcamSettings(anomalies="scale", imputation=False)},
    ],
)
def test_the_network_learns_through_gaps_with_any_part_off(changes, steps):
    x = torch.randn(3, 5, steps, 2)
    x = x.masked_fill(torch.rand_like(x) < 0.3, torch.nan).index_fill(1, torch.tensor(4), torch.nan)
    network = HealthNet(2, 4, HealthNetSettings(width=8, **changes), covariates=1, context=3)
    network.start_from(x)
    torch.nn.init.normal_(network.head.weight)
    with torch.autocast("cpu", torch.bfloat16):
        output = network(x, CHAIN, torch.randn(3, 1, steps, 1, 1), torch.randn(1, 5, 1, 3))
        (output.forecast.square().mean() + network.penalty(output)).backward()
    assert output.forecast.shape == (3, 5, 2, 4)
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.grad is not None)
    assert network.embed.weight.grad.abs().sum() > 0
