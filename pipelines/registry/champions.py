"""Moving a model's champion, with a history."""

from dataclasses import dataclass
from typing import Self

from data_contracts.errors import InputError
from data_contracts.journal import PROMOTIONS
from pipelines.domains import domain_of, parse_model
from pipelines.home import Home
from pipelines.progress import log
from pipelines.registry.client import Registry
from pipelines.registry.provenance import ERASED
from pipelines.settings import load_settings
from pipelines.storage.tables import Record, Tables, now


@dataclass(frozen=True)
class Champions:
    registry: Registry
    tables: Tables
    name: str

    @classmethod
    def of(cls, home: Home, name: str) -> Self:
        dataset = parse_model(name)[1]
        return cls(Registry(home, load_settings(home, dataset)), Tables(home, dataset), name)

    @property
    def current(self) -> str:
        return self.registry.aliases(self.name).get("champion", "")

    @property
    def history(self) -> list[Record]:
        return self.tables.records(PROMOTIONS, model=self.name)

    @property
    def previous(self) -> str:
        """The champion that the current one replaced. Rollbacks go further back each time."""
        current = self.current
        crowned = (m for m in self.history[::-1] if m["action"] != "rollback")
        replaced = (m["previous"] for m in crowned if str(m["version"]) == current)
        return next((str(number) for number in replaced if number and str(number) != current), "")

    @property
    def is_pinned(self) -> bool:
        """A rollback holds until someone promotes a version."""
        last = [(move["action"], str(move["version"])) for move in self.history[-1:]]
        return last == [("rollback", self.current)]

    def move(self, version: str, action: str, reason: str) -> None:
        """The history is written first, so that a move that was cut short is never unrecorded."""
        move: Record = {"version": int(version), "previous": int(self.current or 0) or None}
        move |= {"model": self.name, "action": action, "reason": reason}
        if not any(move.items() <= last.items() for last in self.history[-1:]):
            self.tables.append(PROMOTIONS, [move | {"at": now()}])
        self.registry.set_alias(self.name, "champion", version)
        if action != "gate":
            domain = domain_of(parse_model(self.name)[0])
            self.tables.home.nudge(domain.name, self.tables.dataset).touch()

    def promote(self, version: str, reason: str) -> None:
        if ERASED in self.registry.version(self.name, version).tags:
            log.warning("Version %s learned from a person who has been erased.", version)
        self.move(version, "promote", reason)

    def roll_back(self, reason: str) -> str:
        self.registry.version(self.name, "champion")
        if not (previous := self.previous):
            raise InputError(
                f"{self.name} had no champion before version {self.current}. "
                "`phflow promote` takes any version."
            )
        if ERASED in self.registry.version(self.name, previous).tags:
            raise InputError(
                f"Version {previous} learned from a person who has been erased. "
                f"`phflow retrain {self.name} {previous}` makes it again without them."
            )
        self.move(previous, "rollback", reason)
        return previous
