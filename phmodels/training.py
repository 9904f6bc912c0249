"""The one training loop: device, mixed precision, seeds, early stopping and progress."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import torch
from torch import Tensor, nn

from data_contracts.errors import InputError
from phmodels.settings import Training

_LARGE = 1_000_000

Batch = dict[str, Tensor]
Loss = Callable[[Batch], Tensor]
OnEpoch = Callable[[int, dict[str, float]], None]


class Examples(Protocol):
    """Anything that yields a whole batch for a tensor of positions, from memory or from disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, positions: Tensor) -> Batch: ...


class InMemory:
    def __init__(self, tensors: Batch) -> None:
        self.tensors = tensors

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    def __getitem__(self, positions: Tensor) -> Batch:
        return {name: tensor[positions] for name, tensor in self.tensors.items()}


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def choose_device(settings: Training) -> torch.device:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("training.device is cuda, but PyTorch sees no GPU here.")
    return torch.device("cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu")


def choose_dtype(settings: Training, device: torch.device, network: nn.Module) -> torch.dtype:
    if settings.precision == "float32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # On a CPU, a small network's casts cost more than its products save.
    large = sum(weights.numel() for weights in network.parameters()) >= _LARGE
    pays = large and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if pays or settings.precision == "mixed" else torch.float32


def train(
    network: nn.Module,
    loss: Loss,
    examples: Examples,
    held_out: Examples,
    settings: Training,
    on_epoch: OnEpoch | None = None,
) -> None:
    """Fit `network`, and leave it on the CPU with the weights that did best on `held_out`."""
    device = choose_device(settings)
    dtype = choose_dtype(settings, device, network)
    network.to(device)
    optimizer = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    steps = settings.epochs * math.ceil(len(examples) / settings.batch_size)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    scaler = torch.GradScaler(device.type, enabled=dtype == torch.float16)

    def run(rows: Examples, learn: bool) -> float:
        network.train(learn)
        total = torch.zeros((), device=device)
        order = torch.randperm(len(rows)) if learn else torch.arange(len(rows))
        for positions in order.split(settings.batch_size):
            batch = {name: tensor.to(device) for name, tensor in rows[positions].items()}
            mixed = torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
            with torch.set_grad_enabled(learn), mixed:
                value = loss(batch)
            if learn:
                optimizer.zero_grad()
                scaler.scale(value).backward()
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                scaler.step(optimizer)
                scaler.update()
                schedule.step()
            total += value.detach() * len(positions)
        return total.item() / len(rows)

    best_loss, best_epoch, best_weights = math.inf, 0, None
    with seeded(settings.seed):
        for epoch in range(1, settings.epochs + 1):
            losses = {"train_loss": run(examples, True), "held_out_loss": run(held_out, False)}
            if on_epoch:
                on_epoch(epoch, losses)
            if losses["held_out_loss"] < best_loss:
                best_loss, best_epoch = losses["held_out_loss"], epoch
                best_weights = copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
    if best_weights is None:
        raise InputError("Training diverged: lower training.learning_rate.")
    network.load_state_dict(best_weights)
    network.cpu().eval()
