"""The methods that compete for the two models. Importing this loads no numerical library."""

PAPER = "get"

RISK_NAIVE = "base-rate"
DETECTORS = {
    "isolation-forest": "Isolation Forest's outlier score; it sees no outcome",
    "one-class-svm": "A one-class SVM's outlier score; it sees no outcome",
    "autoencoder": "An autoencoder's reconstruction error; it sees no outcome",
}
"""Baselines only. They are never registered: an SVM would carry rows of its training data."""
RISK_CANDIDATES = {
    RISK_NAIVE: "The share of past events that were severe",
    "logistic": "Logistic regression on severe or not",
    "ridge": "Ridge regression on the logarithm of the outcome",
    "gradient-boosting": "LightGBM on the logarithm of the outcome",
    PAPER: "The Geo-Event Transformer, started from the ridge",
    "ensemble": "The mean of gradient boosting and GET",
}
ENSEMBLE = ("gradient-boosting", PAPER)

FORECAST_NAIVE = "seasonal-mean"
FORECAST_CANDIDATES = {
    "poisson": "A constant rate for each area and type",
    FORECAST_NAIVE: "The mean count of the same month in earlier years",
    "pooled-seasonal": "Rate times season, each shrunk towards that of all areas",
    PAPER: "The Geo-Event Transformer, started from the pooled seasonal rate",
}
