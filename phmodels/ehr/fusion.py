"""TabTransformer, and its fusion with the notes' features under learned modality weights.

Shapes: B patients, C columns of the encoded table, N inputs, D the width, H the hidden size.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from phmodels.ehr.settings import Network


class TabTransformer(nn.Module):
    """§3.2.2: a token per input, self-attention among them, and an MLP. [B, C] → [B, H].

    A number's token is its value times an embedding, a category's is its value's embedding, and a
    list's is the sum of its members'. All three are the same product with the encoded table.
    """

    owners: Tensor

    def __init__(self, owners: Tensor, settings: Network) -> None:
        super().__init__()
        self.register_buffer("owners", owners)
        self.sizes = torch.bincount(owners).tolist()
        self.embedding = nn.Parameter(torch.randn(len(owners), settings.width) * 0.2)
        self.identity = nn.Parameter(torch.randn(len(self.sizes), settings.width) * 0.2)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                settings.width,
                settings.heads,
                2 * settings.width,
                dropout=0,
                batch_first=True,
                norm_first=True,
            )
            for _ in range(settings.layers)
        )
        self.mlp = nn.Sequential(
            nn.Flatten(), nn.Linear(len(self.sizes) * settings.width, settings.hidden)
        )

    def forward(self, table: Tensor) -> Tensor:
        blocks = (
            functional.one_hot(self.owners, len(self.sizes))[..., None] * self.embedding[:, None]
        )
        tokens = (table @ blocks.flatten(1)).unflatten(1, self.identity.shape) + self.identity
        for layer in self.layers:
            tokens = layer(tokens)  # equation 3
        return self.mlp(tokens)


class Fusion(nn.Module):
    """§3.3: both modalities' vectors, weighted, concatenated and passed through an MLP. → [B]."""

    def __init__(self, owners: Tensor, text_size: int, settings: Network) -> None:
        super().__init__()
        self.structured = TabTransformer(owners, settings)
        self.text = nn.Parameter(torch.randn(text_size, settings.hidden) * 0.02)
        self.text_bias = nn.Parameter(torch.zeros(2, settings.hidden))  # without notes, and with
        self.modality_logits = nn.Parameter(torch.zeros(2))
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Sequential(
            nn.Linear(2 * settings.hidden, settings.hidden),
            nn.GELU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.hidden, 1),
        )
        self.offset = nn.Parameter(torch.zeros(()))

    @property
    def modality_weights(self) -> Tensor:
        """Structured, then text; they sum to 1."""
        return self.modality_logits.softmax(0)

    def forward(self, table: Tensor, text: Tensor, has_text: Tensor) -> Tensor:
        structured = self.structured(table)
        notes = (text * has_text[:, None]) @ self.text + self.text_bias[has_text.long()]
        weights = 2 * self.modality_weights
        fused = torch.cat([weights[0] * structured, weights[1] * notes], dim=1)
        return self.head(self.dropout(fused))[:, 0].float() + self.offset
