"""Surveillance: ILINet and any panel of locations and dates, forecast with intervals."""
