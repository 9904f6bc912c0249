"""Settings of the eeg domain."""

from phmodels.settings import Section


class EegSettings(Section):
    pass
