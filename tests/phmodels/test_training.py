import pytest
import torch

from data_contracts.errors import InputError
from phmodels.settings import Training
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
