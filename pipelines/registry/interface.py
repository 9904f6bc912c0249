"""What a version's callers rely on, and whether another version gives them that."""

from collections.abc import Sequence

from mlflow.entities.model_registry import ModelVersion
from mlflow.models import ModelSignature
from mlflow.types import ParamSchema, Schema

from data_contracts.contract import Column, Contract
from pipelines.hashing import hash_value
from pipelines.registry.client import Registry


def interface(signature: ModelSignature, types: Sequence[object], task: object) -> str:
    """A hash of columns, parameters and what is predicted. A default is no part of it."""
    params = {spec.name: type(spec.default).__name__ for spec in signature.params or ()}
    return hash_value([signature.to_dict() | {"params": params}, types, task])[:16]


def can_replace(registry: Registry, new: ModelVersion, old: ModelVersion, task: object) -> bool:
    """The same interface, or one with only more reply columns and parameters."""
    if new.tags["signature"] == old.tags.get("signature"):
        return True
    ours, theirs = registry.described(new), registry.described(old).signature
    columns = {spec.name: spec for spec in ours.signature.outputs}
    params = {spec.name: spec for spec in ours.signature.params or ()}
    try:
        reply = Schema([columns[spec.name] for spec in theirs.outputs])
        known = [params[spec.name] for spec in theirs.params or ()]
    except (KeyError, AttributeError):
        return False
    shared = ModelSignature(ours.signature.inputs, reply, ParamSchema(known) if known else None)
    request = Contract("", "", tuple(Column(n, kind, "") for n, kind in ours.metadata["kinds"]), ())
    return interface(shared, request.schema.types, task) == old.tags.get("signature")
