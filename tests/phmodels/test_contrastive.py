import math

import pytest
import torch
from torch.nn import functional

from phmodels.contrastive import ContrastiveHead, info_nce
from phmodels.training import seeded


def test_with_a_description_each_the_loss_is_clips() -> None:
    with seeded(0):
        similarity = torch.randn(6, 6)
    diagonal = torch.arange(6)
    clip = sum(functional.cross_entropy(side, diagonal) for side in (similarity, similarity.T)) / 2
    assert float(info_nce(similarity, diagonal)) == pytest.approx(float(clip))


def test_shared_descriptions_give_the_full_matrix_loss_less_its_floor() -> None:
    described_by = torch.tensor([0, 0, 0, 2, 2, 3])
    with seeded(0):
        similarity = torch.randn(6, 4, requires_grad=True)
    full, same = similarity[:, described_by], described_by[:, None] == described_by
    targets = same / same.sum(1, keepdim=True)
    both = sum(functional.cross_entropy(side, targets) for side in (full, full.T)) / 2
    floor = (3 * math.log(3) + 2 * math.log(2)) / 6

    loss = info_nce(similarity, described_by)
    loss.backward()
    assert loss.item() == pytest.approx((both - floor).item())
    assert similarity.grad.isfinite().all()
    assert not similarity.grad[:, 1].any()  # no item has this description


def test_a_trained_head_classifies_by_prompts_in_any_order() -> None:
    with seeded(0):
        head, prompts, labels = ContrastiveHead(5, 7, 8), torch.randn(3, 7), torch.arange(60) % 3
        items = torch.eye(5)[labels] + 0.1 * torch.randn(60, 5)
    optimizer = torch.optim.Adam(head.parameters(), 0.05)
    for _ in range(40):
        optimizer.zero_grad()
        head.loss(items, prompts, labels).backward()
        optimizer.step()

    scores = head.classify(items, prompts[[2, 0, 1, 0]], torch.tensor([2, 0, 1, 0]))
    assert scores.argmax(1).tolist() == labels.tolist()
    assert torch.allclose(scores, head.similarity(items, prompts).log_softmax(1), atol=1e-4)
    assert head.log_temperature.item() != pytest.approx(math.log(0.07))
