import pytest
import torch

from data_contracts.errors import InputError
from phmodels.settings import MultiHead, Training
from phmodels.training import InMemory, seeded, train


def fit(held_out_slope=3.0, **settings):
    """Fit y = 3x, watching rows with another slope."""
    x = torch.linspace(-1, 1, 64)[:, None]
    with seeded(0):
        line = torch.nn.Linear(1, 1, bias=False)
    losses = []
    train(
        line,
        lambda batch: (line(batch["x"]).float() - batch["y"]).square().mean(),
        InMemory({"x": x, "y": 3 * x}),
        InMemory({"x": x, "y": held_out_slope * x}),
        Training(
            **{"epochs": 60, "batch_size": 16, "learning_rate": 0.1, "weight_decay": 0} | settings
        ),
        lambda _, scores: losses.append(scores["held_out_loss"]),
    )
    return line.weight.item(), losses


@pytest.mark.parametrize("precision", ["float32", "mixed"])
def test_it_learns_a_line(precision):
    assert fit(precision=precision, patience=60)[0] == pytest.approx(3, abs=0.03)


def test_it_stops_early_and_keeps_the_best_weights():
    slope, losses = fit(held_out_slope=1.2, patience=2, precision="float32")
    assert len(losses) == losses.index(min(losses)) + 3
    assert slope == pytest.approx(1.2, abs=0.2)


def test_the_seed_decides_the_result_and_leaves_the_callers_state():
    before = torch.get_rng_state()
    first, again, other = (fit(epochs=2, precision="float32", seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


def test_a_loss_that_is_never_finite_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        fit(held_out_slope=float("nan"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_an_absent_gpu_is_an_error():
    with pytest.raises(InputError, match="no GPU"):
        fit(device="cuda")


def pull(warmup=0.0, **rates):
    """Two weights pulled by a constant gradient, which makes AdamW move each by its rate a step."""
    pair = torch.nn.ModuleDict({name: torch.nn.Linear(1, 1, bias=False) for name in "ab"})
    torch.nn.utils.vector_to_parameters(torch.zeros(2), pair.parameters())
    path = []
    train(
        pair,
        lambda batch: -(pair.a.weight + pair.b.weight).sum(),
        InMemory({"x": torch.zeros(1)}),
        None,
        Training(epochs=4, patience=1, learning_rate=1, weight_decay=0),
        lambda _, losses: path.append(pair.a.weight.item()),
        rates={pair[name]: rate for name, rate in rates.items()},
        warmup=warmup,
    )
    return path, pair.a.weight.item(), pair.b.weight.item()


def test_with_nothing_held_out_the_last_weights_stay():
    path, last, _ = pull()
    assert path == pytest.approx([1, 1.8536, 2.3536, 2.5], abs=1e-3)
    assert last == path[-1]


def test_rates_warm_up_and_a_part_may_have_its_own():
    path, last, own = pull(warmup=0.5, b=3)
    assert path == pytest.approx([0.5, 1.5, 2.5, 3], abs=1e-3)
    assert own == pytest.approx(3 * last)


def test_heads_must_divide_the_width():
    class Network(MultiHead):
        width: int = 8
        heads: int = 2

    assert Network().model_dump() == {"width": 8, "heads": 2}
    with pytest.raises(ValueError, match="heads must divide width"):
        Network(heads=3)
