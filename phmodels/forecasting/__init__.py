"""What the forecasting domains share: an interface, intervals, a backtest, scores and SHAP."""
