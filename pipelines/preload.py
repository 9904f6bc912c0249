"""Imported once by Dagster's fork server, so that no step has to. Nothing here may start CUDA."""

import great_expectations  # noqa: F401
import lightgbm  # noqa: F401
import matplotlib.figure  # noqa: F401
import mlflow.pyfunc
import mlflow.store.tracking.sqlalchemy_store  # noqa: F401
import torch  # noqa: F401

import pipelines.definitions  # noqa: F401
