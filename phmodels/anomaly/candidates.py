"""The detectors that compete for champion. Importing this loads no numerical library."""

PAPER = "lstm-transformer"
NAIVE = "ears"

CANDIDATES = {
    PAPER: "Departures from an LSTM + transformer forecast and from the usual level",
    NAIVE: "EARS C2: standard deviations from the mean of 7 readings, after a gap of 2",
    "poisson": "Poisson standard deviations from the mean so far",
    "isolation-forest": "Isolation Forest on the newest readings and their departures",
    "one-class-svm": "One-class SVM on the same inputs",
    "autoencoder": "An autoencoder's error in rebuilding the same inputs",
}
