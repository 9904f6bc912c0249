"""A made-up FHIR bulk export with prose notes, for the demo, the tests and the benchmarks."""

import base64
import math
import random
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import orjson

from pipelines.ehr import codes

Resource = dict[str, Any]
KINDS = (
    "Patient",
    "Encounter",
    "Condition",
    "MedicationRequest",
    "Observation",
    "DocumentReference",
)

_GIVEN = ("Avery", "Blake", "Casey", "Devon", "Emery", "Finley", "Harper", "Jordan", "Kendall")
_FAMILY = ("Ashgrove", "Birchall", "Cedarholm", "Dunmere", "Elmstead", "Fernleigh", "Gorsewood")
_RACES = ("White", "White", "Black or African American", "Asian")
_SITES = ("North Clinic", "South Clinic")
_PROBLEMS = (
    ("59621000", "Essential hypertension", "lisinopril", -1.0, 0.0),
    ("44054006", "Type 2 diabetes", "metformin", -2.0, 0.2),
    ("278860009", "Chronic low back pain", "naproxen", -1.8, 0.6),
    ("370143000", "Major depressive disorder", "sertraline", -2.8, 1.0),
)
"""Code, title, drug, and the log-odds of having it at no distress and per unit of distress."""
_TOPICS = (
    ("Sleeps well most nights.", "Lies awake for hours and wakes up exhausted."),
    ("Enjoys gardening and seeing friends.", "Has lost interest in hobbies and stays at home."),
    ("Denies low mood or worry.", "Was tearful today and describes feeling hopeless."),
    ("Work is steady.", "Is behind on rent after losing shifts at work."),
    ("Appetite is normal.", "Skips meals and has little energy."),
)
_VISITS = ("an annual check", "a cough", "a medication review", "knee pain", "a rash", "headaches")


def write_export(folder: Path, patients: int, seed: int = 0) -> Path:
    """One NDJSON file per resource type. A longer export starts with a shorter one's patients."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        files = {k: stack.enter_context((folder / f"{k}.ndjson").open("wb")) for k in KINDS}
        for number in range(patients):
            for resource in _Patient(f"p{seed}-{number:06}").resources():
                files[resource["resourceType"]].write(orjson.dumps(resource) + b"\n")
    return folder


def _concept(system: str, code: str, title: str) -> Resource:
    return {"coding": [{"system": system, "code": code, "display": title}]}


class _Patient:
    """One hidden level of distress drives the notes, some diagnoses and the questionnaire."""

    def __init__(self, identifier: str) -> None:
        self.id, self.random = identifier, random.Random(identifier)
        self.income = round(self.random.lognormvariate(10.8, 0.7), -2)
        self.distress = self.random.gauss(0, 1) - 0.5 * (math.log(self.income) - 10.8)
        self.name = self.random.choice(_GIVEN), self.random.choice(_FAMILY)
        self.site, self.made = self.random.choice(_SITES), 0

    def resources(self) -> Iterator[Resource]:
        yield self._person()
        day, visits = date(2022, 1, 1), self.random.randint(2, 4)
        for visit in range(visits):
            day += timedelta(self.random.randint(30, 250))
            self.time, self.encounter = f"{day}T09:30:00-05:00", f"{self.id}-e{visit}"
            yield self._resource("Encounter", id=self.encounter, period={"start": self.time})
            if visit == 0:
                yield from self._history()
            yield self._measure("39156-5", "Body mass index", round(self.random.gauss(28, 5), 1))
            yield self._measure(
                "8867-4", "Heart rate", round(self.random.gauss(72 + 2 * self.distress, 9))
            )
            if self.random.random() < 0.9:
                yield self._note()
        total = min(27, max(0, round(5.5 + 4 * self.distress + self.random.gauss(0, 2.5))))
        yield self._measure(codes.PHQ2, "PHQ-2 total", min(6, total // 2))
        if total >= 6:
            yield self._measure(codes.PHQ9, "PHQ-9 total", total)

    def _chance(self, log_odds: float) -> bool:
        return self.random.random() < 1 / (1 + math.exp(-log_odds))

    def _person(self) -> Resource:
        race = {"url": "ombCategory", "valueCoding": {"display": self.random.choice(_RACES)}}
        url = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-race"
        return {
            "resourceType": "Patient",
            "id": self.id,
            "name": [{"given": [self.name[0]], "family": self.name[1]}],
            "gender": self.random.choice(("female", "male")),
            "birthDate": str(date(1945, 1, 1) + timedelta(self.random.randint(0, 20_000))),
            "extension": [{"url": url, "extension": [race]}],
        }

    def _resource(self, kind: str, **fields: Any) -> Resource:
        self.made += 1
        visit = {"reference": f"Encounter/{self.encounter}"}
        links: dict[str, Resource] = {
            "Encounter": {"class": {"code": "AMB"}, "serviceProvider": {"display": self.site}},
            "DocumentReference": {"context": {"encounter": [visit]}},
        }
        own: Resource = {
            "id": f"{self.id}-{self.made}",
            "subject": {"reference": f"Patient/{self.id}"},
        }
        return {"resourceType": kind} | own | links.get(kind, {"encounter": visit}) | fields

    def _history(self) -> Iterator[Resource]:
        yield self._measure(codes.INCOME, "Yearly family income", self.income)
        smokes = "Current smoker" if self._chance(-1.5 + 0.5 * self.distress) else "Never smoker"
        yield self._resource(
            "Observation",
            code=_concept("http://loinc.org", "72166-2", "Tobacco smoking status"),
            effectiveDateTime=self.time,
            valueCodeableConcept=_concept("urn:example", smokes[0], smokes),
        )
        for code, title, drug, base, slope in _PROBLEMS:
            if self._chance(base + slope * self.distress):
                concept = _concept("http://snomed.info/sct", code, title)
                yield self._resource("Condition", code=concept, recordedDate=self.time)
                yield self._resource(
                    "MedicationRequest",
                    medicationCodeableConcept={"text": drug},
                    authoredOn=self.time,
                )

    def _measure(self, code: str, title: str, value: float) -> Resource:
        return self._resource(
            "Observation",
            code=_concept("http://loinc.org", code, title),
            effectiveDateTime=self.time,
            valueQuantity={"value": value},
        )

    def _note(self) -> Resource:
        topics = self.random.sample(_TOPICS, 3)
        said = " ".join(pair[self._chance(-1.2 + 1.6 * self.distress)] for pair in topics)
        text = f"{' '.join(self.name)} came in for {self.random.choice(_VISITS)}. {said}"
        attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
        return self._resource(
            "DocumentReference", date=self.time, content=[{"attachment": attachment}]
        )
