"""FHIR R4 resources as flat rows. References stay as they are written, for `fhir` to resolve."""

import base64
import html
import re
from collections.abc import Callable, Iterator
from typing import Any

from pipelines.ehr.codes import IDENTIFYING, PLAIN_NAMES

Resource = dict[str, Any]
Rows = Iterator[tuple[str, dict[str, Any]]]

_PREFERRED = ("loinc", "snomed", "icd-10", "rxnorm")
_KINDS = {"IMP": "inpatient", "ACUTE": "inpatient", "NONAC": "inpatient", "EMER": "emergency"}
_SEXES = {"female": "female", "male": "male", "other": "other"}


def flatten(resource: Resource, full_url: str | None) -> Rows:
    """The resource's rows, each with the name of its staging table."""
    kind = resource["resourceType"]
    own = resource.get("id") or (full_url or "").rpartition(":")[2] or None
    if kind in ("Patient", "Encounter", "Medication"):
        searches = (
            f"{kind}?identifier={prefix}{identifier['value']}"
            for identifier in resource.get("identifier", ())
            if "value" in identifier
            for prefix in (f"{identifier.get('system', '')}|", "")
        )
        for alias in (full_url, *searches):
            if alias and alias != f"urn:uuid:{own}":
                yield "aliases", {"alias": alias, "id": own}
    shared = {
        "id": own,
        "patient": _dig(resource, "subject", "reference"),
        "encounter": _dig(resource, "encounter", "reference"),
        "withdrawn": _is_withdrawn(resource),
    }
    for table, row in READERS[kind](resource):
        suffix = row.pop("suffix", "")
        yield table, shared | row | ({"id": f"{own}/{suffix}"} if own and suffix else {})


def _dig(node: Any, *path: str | int) -> Any:
    for step in path:
        if not node:
            return None
        node = node[step] if isinstance(step, int) else node.get(step)
    return node


def _concept(concept: Resource | None) -> dict[str, Any]:
    """A code and its title: one that phflow knows, else one of a standard vocabulary."""
    codings = _dig(concept, "coding") or [{}]
    coding = codings[0]
    if len(codings) > 1:
        known = [own for own in codings if own.get("code") in PLAIN_NAMES]
        standard = [c for word in _PREFERRED for c in codings if word in c.get("system", "")]
        coding = (known or standard or codings)[0]
    title = coding.get("display")
    return {"code": coding.get("code"), "name": title or _dig(concept, "text"), "typed": not title}


def _codes(*concepts: Resource | None) -> str | None:
    """Every code of a diagnosis, since an outcome may be given in SNOMED or in ICD-10."""
    codings = (coding for concept in concepts for coding in _dig(concept, "coding") or ())
    return " ".join(coding["code"] for coding in codings if coding.get("code")) or None


def _is_withdrawn(resource: Resource) -> bool:
    """A superseded note is still history; these never were true."""
    verdict = _dig(resource, "verificationStatus", "coding", 0, "code")
    statuses = {resource.get("status"), resource.get("docStatus"), verdict}
    return not statuses.isdisjoint({"entered-in-error", "refuted", "cancelled"})


def _patient(resource: Resource) -> Rows:
    extensions = {own["url"].rpartition("/")[2]: own for own in resource.get("extension", ())}
    race, ethnicity = (
        _dig(extensions.get(name), "extension", 0, "valueCoding") or {}
        for name in ("us-core-race", "us-core-ethnicity")
    )
    row = {
        "time": resource.get("birthDate"),
        "end": resource.get("deceasedDateTime"),
        "deceased": bool(resource.get("deceasedDateTime") or resource.get("deceasedBoolean")),
        "code": _SEXES.get(str(resource.get("gender")).lower()),
        "name": race.get("display"),
        "hispanic": ethnicity.get("code") == "2135-2",
        "site": _dig(resource, "managingOrganization", "display"),
        "identifiers": [str(value) for value in _identifiers(resource, extensions) if value],
    }
    yield "patients", row


def _identifiers(resource: Resource, extensions: dict[str, Resource]) -> Iterator[str | None]:
    yield from (resource.get("id"), resource.get("birthDate"))
    yield from (_dig(extensions.get("patient-mothersMaidenName"), "valueString") or "").split()
    for person in (resource, *resource.get("contact", ())):
        for name in _listed(person.get("name")):
            for written in (name.get("text"), name.get("family"), *name.get("given", ())):
                yield from re.split(r"[\s,]+", written or "")
        for address in _listed(person.get("address")):
            yield from (*address.get("line", ()), *map(address.get, ("text", "city", "postalCode")))
        for entry in (*person.get("identifier", ()), *person.get("telecom", ())):
            yield entry.get("value")


def _listed(node: Any) -> list[Resource]:
    return [node] if isinstance(node, dict) else node or []


def _encounter(resource: Resource) -> Rows:
    row = {
        "time": _dig(resource, "period", "start"),
        "code": _KINDS.get(_dig(resource, "class", "code"), "outpatient"),
        "site": _dig(resource, "serviceProvider", "display"),
    }
    yield "encounters", row


def _condition(resource: Resource) -> Rows:
    # An onset can be written in long afterwards, so what counts is when it was recorded.
    time = resource.get("recordedDate") or resource.get("onsetDateTime")
    time = time or _dig(resource, "onsetPeriod", "start")
    yield (
        "conditions",
        _concept(resource.get("code")) | {"time": time, "code": _codes(resource.get("code"))},
    )


def _drug(resource: Resource) -> Rows:
    yield "drugs", _concept(resource.get("code"))


def _medication(resource: Resource) -> Rows:
    reference = resource.get("medicationReference", {})
    contained = {f"#{own.get('id')}": own.get("code") for own in resource.get("contained", ())}
    concept = resource.get("medicationCodeableConcept") or contained.get(reference.get("reference"))
    row = _concept(concept or {"text": reference.get("display")})
    row |= {
        "time": resource.get("authoredOn") or resource.get("dateAsserted") or _effective(resource),
        "drug": reference.get("reference"),
        "text": _codes(*resource.get("reasonCode", ())),
        "suffix": resource["resourceType"].removeprefix("Medication").removeprefix("Request"),
        "encounter": _dig(resource.get("encounter") or resource.get("context"), "reference"),
    }
    yield "medications", row


def _effective(resource: Resource) -> Any:
    time = resource.get("effectiveDateTime") or resource.get("effectiveInstant")
    return time or _dig(resource, "effectivePeriod", "start") or resource.get("issued")


def _observation(resource: Resource) -> Rows:
    """The observation and each component: blood pressure and income come only as components."""
    time = _effective(resource)
    for index, node in enumerate((resource, *resource.get("component", ()))):
        row: dict[str, Any] = _concept(node.get("code"))
        value = _dig(node, "valueQuantity", "value")
        value = node.get("valueInteger", node.get("valueDecimal")) if value is None else value
        # A free-text answer can say anything, a name included, so only a number is kept of one.
        if value is None and re.fullmatch(r"\s*-?[\d.]+\s*", node.get("valueString", "")):
            value = node["valueString"]
        answer = _concept(node.get("valueCodeableConcept"))
        category = {True: "yes", False: "no"}.get(node.get("valueBoolean", ""))
        category = category or (answer["code"] and (answer["name"] or answer["code"]))
        if row["code"] and row["code"] not in IDENTIFYING and (value is not None or category):
            unit = _dig(node, "valueQuantity", "code") or _dig(node, "valueQuantity", "unit")
            row |= {"value": None if value is None else str(value), "text": category, "unit": unit}
            yield "observations", row | {"time": time, "suffix": index and str(index)}


def _note(resource: Resource) -> Rows:
    """A document's contents are one note in several formats, so the plainest is taken."""
    attachments = [content.get("attachment", {}) for content in resource.get("content", ())]
    for wanted in ("text/plain", "text/"):
        for attachment in attachments:
            kind = attachment.get("contentType", "text/plain").lower()
            if kind.startswith(wanted) and "rtf" not in kind and attachment.get("data"):
                row = {
                    "time": resource.get("date") or attachment.get("creation"),
                    "text": _decode(attachment["data"], kind),
                    "encounter": _dig(resource, "context", "encounter", 0, "reference"),
                }
                yield "notes", row
                return


def _decode(data: str, content_type: str) -> str:
    charset = re.search(r'charset="?([\w-]+)', content_type)
    text = base64.b64decode(data).decode(charset[1] if charset else "utf-8")
    return html.unescape(re.sub(r"<[^<>]*>", " ", text)) if "html" in content_type else text


READERS: dict[str, Callable[[Resource], Rows]] = {
    "Patient": _patient,
    "Encounter": _encounter,
    "Condition": _condition,
    "Medication": _drug,
    "MedicationRequest": _medication,
    "MedicationStatement": _medication,
    "MedicationAdministration": _medication,
    "Observation": _observation,
    "DocumentReference": _note,
}
