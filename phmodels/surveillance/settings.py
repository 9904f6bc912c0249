"""Settings of the surveillance domain."""

from phmodels.settings import Section


class SurveillanceSettings(Section):
    pass
