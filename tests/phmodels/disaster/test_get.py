import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from phmodels.disaster.features import Vocabulary
from phmodels.disaster.get import EventGraph, VariationalHead, consistency_loss
from phmodels.disaster.ground import forbidden_types
from phmodels.disaster.risk_network import Events, RiskNetwork
from phmodels.disaster.scene import Scene
from phmodels.disaster.settings import Network
from phmodels.training import seeded


def test_neighbours_are_earlier_and_near(events):
    scene = Scene(events[:300], 4)
    linked = scene.links.neighbours
    assert (linked < np.arange(300)[:, None]).all()
    assert (scene.area[linked[100:]] == scene.area[100:, None]).all()


@pytest.mark.parametrize(
    ("switch", "block"),
    [("attention", "attend.query"), ("graph_convolution", "convolve"), ("lstm", "lstm")],
)
def test_each_part_is_used_unless_it_is_switched_off(events, switch, block):
    scene, rows = Scene(events[:50], 8), np.arange(50)
    vocabulary = Vocabulary.fit(scene, rows)
    features = vocabulary.encode(scene)
    examples = Events(vocabulary, scene, EventGraph(features, scene.links), rows, features[:, None])
    for is_on in (True, False):
        network = RiskNetwork(vocabulary, Network(**{switch: is_on}))
        network(examples[torch.arange(50)])["latent"].square().sum().backward()
        gradient = next(network.encoder.get_submodule(block).parameters()).grad
        assert (gradient is not None and bool(gradient.abs().sum() > 0)) == is_on


def test_to_a_tree_a_typical_place_is_the_commonest_and_a_real_event_is_itself(events):
    scene = Scene(events[:50], 4)
    vocabulary = Vocabulary.fit(scene, np.arange(50))
    features, areas = vocabulary.encode(scene), vocabulary.columns("place:area=")
    assert (vocabulary.rounded(features) == features).all()
    typical = vocabulary.rounded(vocabulary.without(features, "place"))
    assert ((typical[:, areas] > 0) == [True, False]).all()


def test_the_divergence_is_that_of_the_samples_from_a_standard_normal():
    with seeded(0):
        head = VariationalHead(Network()).eval()
        posterior = head(torch.randn(3, 32))
    deviation = (posterior.samples[0] - posterior.mean) / head.noise[0]
    expected = kl_divergence(Normal(posterior.mean, deviation), Normal(0, 1)).sum(-1)
    torch.testing.assert_close(posterior.divergence, expected, atol=1e-3, rtol=1e-3)


def test_the_elbo_and_the_diversity_term():
    head = VariationalHead(Network(kl=1, diversity=1))
    loss = head.loss(torch.tensor([[0.1], [0.4]]).log(), torch.tensor([0.5]))
    assert loss.item() == pytest.approx(-(np.log(0.2) - 0.5 + np.log(0.25)) / 2)


def test_physics_skips_what_was_not_observed_and_route_counts_forbidden_mass():
    field, observed = torch.tensor([[1.0, 9.0]]), torch.tensor([[3.0, np.nan]])
    mass, forbidden = torch.tensor([[0.3, 0.7]]), torch.tensor([[1.0, 0.0]])
    loss = consistency_loss(field, observed, mass, forbidden, Network(physics=1, route=10))
    assert loss.item() == pytest.approx(4 + 3)


def test_a_hazard_has_a_route_only_to_areas_near_where_its_family_has_struck(events):
    rows = events[:50].assign(event_type=events["area"].map({"CA": "Fire", "HTI": "Hurricane"}))
    scene, types = Scene(rows, 4), ["Wildfire", "Tropical Storm"]
    assert forbidden_types(scene, np.arange(50), types, 1000).tolist() == [[0, 1], [1, 0]]
    assert not forbidden_types(scene, np.arange(50), types, 6000).any()
