"""The selective state-space encoder."""

import logging

from torch import Tensor, nn

from phmodels.sequence.encoder import Size, Stepwise


class Mamba(Stepwise):
    """Gu and Dao 2023, as transformers has it, with a linear map in place of a vocabulary."""

    def __init__(self, size: Size) -> None:
        from transformers import MambaConfig, MambaModel  # slow to import, and only needed here

        # It would advise installing CUDA kernels, which a network this small does not need.
        logging.getLogger("transformers.integrations.hub_kernels").setLevel(logging.ERROR)
        super().__init__(size)
        self.embed = nn.Linear(size.features, size.width)
        config = MambaConfig(
            vocab_size=1, hidden_size=size.width, state_size=8, num_hidden_layers=size.layers
        )
        self.blocks = MambaModel(config)
        self.blocks.set_input_embeddings(None)

    def states(self, x: Tensor) -> Tensor:
        return self.blocks(inputs_embeds=self.embed(x), use_cache=False).last_hidden_state
