"""The graph of locations, and multi-hop convolution over it.

An adjacency is [N, N], dense or sparse, or dense [B, N, N] where each example has its own graph.
"""

import torch
from torch import Tensor, nn


def normalised(adjacency: Tensor) -> Tensor:
    """A / √(D_vv D_uu) of a dense adjacency (41). An isolated node's row stays zero."""
    scale = adjacency.sum(-1).clamp(min=1e-12).rsqrt()
    return adjacency * scale[..., None] * scale[..., None, :]


def from_edges(ends: Tensor, nodes: int, weights: Tensor | None = None) -> Tensor:
    """The same as a sparse matrix, from undirected edges [E, 2] that are each given once."""
    weights = (torch.ones(len(ends)) if weights is None else weights.float()).repeat(2)
    pairs = torch.cat([ends, ends.flip(1)]).T.long()
    scale = torch.zeros(nodes).index_add(0, pairs[0], weights).clamp(min=1e-12).rsqrt()
    values = weights * scale[pairs].prod(0)
    return torch.sparse_coo_tensor(pairs, values, (nodes, nodes), check_invariants=True).coalesce()


def over_neighbours(adjacency: Tensor, x: Tensor) -> Tensor:
    """Σ_u w_uv x_u (5). [B, N, ...] → the same."""
    if not adjacency.is_sparse:
        return (adjacency @ x.flatten(2)).reshape(x.shape)
    by_node = x.transpose(0, 1)
    with torch.autocast(x.device.type, enabled=False):  # sparse products have no half precision
        total: Tensor = torch.sparse.mm(adjacency, by_node.flatten(1).float())
    return total.reshape(by_node.shape).transpose(0, 1)


class GraphConvolution(nn.Module):
    """[B, N, ..., D] → the same. With no hops it is the identity."""

    def __init__(self, width: int, hops: int) -> None:
        super().__init__()
        self.hops = nn.ModuleList(nn.Linear(width, width) for _ in range(hops))
        self.shares = nn.Parameter(torch.zeros(hops + 1))

    def forward(self, h: Tensor, adjacency: Tensor) -> Tensor:
        shares = self.shares.softmax(0)
        total = shares[0] * h
        for share, hop in zip(shares[1:], self.hops, strict=True):
            h = hop(over_neighbours(adjacency, h)).relu()  # (17, 18)
            total = total + share * h  # (19)
        return total
