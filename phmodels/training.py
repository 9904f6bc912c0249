"""The one training loop: device, mixed precision, seeds, early stopping and progress."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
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
    held_out: Examples | None,
    settings: Training,
    on_epoch: OnEpoch | None = None,
    *,
    rates: Mapping[nn.Module, float] | None = None,
    warmup: float = 0.0,
) -> None:
    """Fit `network`, and leave it on the CPU with the weights that did best on `held_out`.

    With nothing held out, every epoch runs and the last weights stay. `rates` gives some parts a
    learning rate of their own. Each rate rises over the first `warmup` share of the steps, and then
    falls along a cosine.
    """
    loop = _Loop(network, loss, settings, rates or {}, warmup, len(examples))
    best_loss, best_epoch, best_weights = math.inf, 0, None
    with seeded(settings.seed):
        for epoch in range(1, settings.epochs + 1):
            losses = {"train_loss": loop.run(examples, learn=True)}
            if held_out is not None:
                losses["held_out_loss"] = loop.run(held_out, learn=False)
            if on_epoch:
                on_epoch(epoch, losses)
            if held_out is None:
                best_loss = losses["train_loss"]
            elif losses["held_out_loss"] < best_loss:
                best_loss, best_epoch = losses["held_out_loss"], epoch
                best_weights = copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
    if not math.isfinite(best_loss):
        raise InputError("Training diverged: lower training.learning_rate.")
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.zero_grad()
    network.cpu().eval()


class _Loop:
    def __init__(
        self,
        network: nn.Module,
        loss: Loss,
        settings: Training,
        rates: Mapping[nn.Module, float],
        warmup: float,
        rows: int,
    ) -> None:
        self.network, self.loss, self.batch_size = network, loss, settings.batch_size
        self.device = choose_device(settings)
        self.dtype = choose_dtype(settings, self.device, network)
        self.weights = list(network.to(self.device).parameters())
        own = {weights: rate for part, rate in rates.items() for weights in part.parameters()}
        by_rate = defaultdict(list)
        for weights in self.weights:
            by_rate[own.get(weights, settings.learning_rate)].append(weights)
        groups = [{"params": group, "lr": rate} for rate, group in by_rate.items()]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        steps = settings.epochs * math.ceil(rows / settings.batch_size)
        pace = partial(_pace, steps=steps, rising=int(warmup * steps))
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimizer, pace)
        self.scaler = torch.GradScaler(self.device.type, enabled=self.dtype == torch.float16)

    def run(self, rows: Examples, learn: bool) -> float:
        """One pass, and its mean loss."""
        self.network.train(learn)
        total = torch.zeros((), device=self.device)
        order = torch.randperm(len(rows)) if learn else torch.arange(len(rows))
        mixed = torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
        for positions in order.split(self.batch_size):
            batch = {name: tensor.to(self.device) for name, tensor in rows[positions].items()}
            with torch.set_grad_enabled(learn), mixed:
                value = self.loss(batch)
            if learn:
                self._step(value)
            total += value.detach() * len(positions)
        return total.item() / len(rows)

    def _step(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.weights, 1.0)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.schedule.step()


def _pace(step: int, steps: int, rising: int) -> float:
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2
