"""The encoders by name. Build one with `ENCODERS[name](Size(features, steps))`."""

from phmodels.sequence.attention import ITransformer, LstmTransformer, Transformer
from phmodels.sequence.convolutional import Cnn, CnnRnn, Tcn
from phmodels.sequence.encoder import Encoder, Stepwise
from phmodels.sequence.mamba import Mamba
from phmodels.sequence.mixers import Mlp, TimeMixer
from phmodels.sequence.recurrent import BiLstm, Gru, Lstm

STEPWISE: dict[str, type[Stepwise]] = {
    "lstm": Lstm,
    "gru": Gru,
    "bilstm": BiLstm,
    "cnn": Cnn,
    "tcn": Tcn,
    "cnn-rnn": CnnRnn,
    "transformer": Transformer,
    "lstm-transformer": LstmTransformer,
    "mamba": Mamba,
}
ENCODERS: dict[str, type[Encoder]] = {
    "mlp": Mlp,
    **STEPWISE,
    "itransformer": ITransformer,
    "timemixer": TimeMixer,
}
