"""Settings of the text domain."""

from phmodels.settings import Section


class TextSettings(Section):
    pass
