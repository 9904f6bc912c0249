"""NHANES: CDC's XPT files, as one visit a person.

The survey publishes no dates. The visit is put on 1 January of the cycle's second year, and all but
the depression questionnaire on the day before, so that it counts as known at the screening.
"""

import io
import re
import struct
import warnings
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from data_contracts import ehr
from data_contracts.errors import InputError
from pipelines.ehr.codes import PHQ9
from pipelines.ehr.sources import nhanes_variables as variables
from pipelines.ehr.sources.shared import part
from pipelines.ingest.archives import File, find_files
from pipelines.ingest.source import Part, Reading
from pipelines.ingest.typed_files import MAX_WHOLE

_DAY = pd.Timedelta(days=1)


def read(reading: Reading) -> Iterator[Part]:
    people, prescriptions = _components(reading)
    # Cycle 1 began in 1999. 66 is the joined 2017 to March 2020 release, after which 12 is 2021.
    first_year = 1997 + 2 * people["SDDSRVYR"].replace(66, 10).astype(int)
    visit = pd.to_datetime((first_year + 1).astype(str))
    tables = {
        ehr.PATIENTS: _patients(people, first_year),
        ehr.ENCOUNTERS: pd.DataFrame(
            {"encounter_id": people.index, "time": visit, "kind": "outpatient"}
        ),
        ehr.CONDITIONS: _conditions(people),
        ehr.OBSERVATIONS: _observations(people, visit),
    }
    drugs = prescriptions[prescriptions.index.isin(people.index)]
    if len(drugs):
        tables[ehr.MEDICATIONS], tables[ehr.NOTES] = _prescriptions(drugs)
    for contract, rows in tables.items():
        if contract is not ehr.PATIENTS and "time" not in rows:
            rows = rows.assign(time=(visit - _DAY).reindex(rows.index).to_numpy())
        numbered = rows.reset_index(names="patient_id").assign(_row=range(1, len(rows) + 1))
        reading.db.register(f"nhanes_{contract.name}", numbered)
        yield part("nhanes", contract, "the XPT files", f"FROM nhanes_{contract.name}")


def _components(reading: Reading) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per person with every component's variables, and a row per prescription."""
    found: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for file in find_files(reading.path, (".xpt",), restricted=True):
        name = re.fullmatch(
            r"(?:P_)?(RXQ_RX|[A-Z]+)(?:_[A-Z])?(?:\W.*)?", file.unpacked.stem.upper()
        )
        if name and name[1] in (*variables.COMPONENTS, "BPXO"):
            found[name[1]].append(_read_xpt(file, name[1], reading.encoding))
    if "DEMO" not in found:
        raise InputError("It has no DEMO file, such as DEMO_I.xpt, which lists the people.")
    drugs = pd.concat(found.pop("RXQ_RX", [pd.DataFrame()]))
    joined = {name: pd.concat(frames) for name, frames in found.items()}
    if repeated := [name for name, rows in joined.items() if rows.index.has_duplicates]:
        raise InputError(f"A cycle's {repeated[0]} file is there twice.")
    people = joined.pop("DEMO")
    if missing := [n for n in ("SDDSRVYR", "RIDAGEYR", "RIAGENDR") if n not in people]:
        raise InputError(f"The DEMO file is missing the column {', '.join(missing)}.")
    others = [rows.drop(columns=people.columns, errors="ignore") for rows in joined.values()]
    people = pd.concat([people, *(rows.reindex(people.index) for rows in others)], axis=1)
    return people.loc[:, ~people.columns.duplicated()], drugs


def _read_xpt(file: File, component: str, encoding: str) -> pd.DataFrame:
    data = file.read(MAX_WHOLE)
    if data.lstrip()[:1] == b"<":
        raise InputError(f"The {component} file is an HTML page, not data: the download failed.")
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # of a cut record
            rows = pd.read_sas(io.BytesIO(data), format="xport", encoding=encoding)
        ids = rows.rename(columns=str.upper).pop("SEQN").astype(int).astype(str)
    except (ValueError, LookupError, UserWarning, StopIteration, struct.error):
        raise InputError(f"The {component} file is truncated, or is no NHANES XPT file.") from None
    numbers = rows.select_dtypes("number")
    rows[numbers.columns] = numbers.mask(numbers.abs() < 1e-70, 0)  # pandas reads 0 as 5.4e-79
    return rows.rename(columns=str.upper).drop(columns="SEQN").set_axis(ids.rename(None))


def _get(people: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Variables come and go between cycles; an absent one is missing for everyone."""
    return people.reindex(columns=list(names))


def _patients(people: pd.DataFrame, first_year: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "birth_date": pd.to_datetime(
                (first_year - people["RIDAGEYR"].astype(int)).astype(str) + "-07-01"
            ),
            "deceased": False,
            "sex": people["RIAGENDR"].map(variables.SEXES),
            "race": _first(_get(people, "RIDRETH3", "RIDRETH1")).map(variables.RACES),
            "site": first_year.astype(str) + "-" + (first_year + 1).astype(str),
            "survey_weight": _first(_get(people, "WTMEC2YR", "WTMECPRP")),
        }
    )


def _first(columns: pd.DataFrame) -> pd.Series:
    return columns.bfill(axis=1).iloc[:, 0]


def _conditions(people: pd.DataFrame) -> pd.DataFrame:
    told = _get(people, *variables.DIAGNOSES) == 1
    rows = pd.concat(
        pd.DataFrame({"code": code, "name": name}, people.index[told[variable]], dtype=str)
        for variable, (code, name) in variables.DIAGNOSES.items()
    )
    return rows.assign(condition_id=rows.index + "/" + rows["code"])


def _observations(people: pd.DataFrame, visit: pd.Series) -> pd.DataFrame:
    found = []

    def add(code: str, title: str, unit: str | None = None, **cells: pd.Series) -> None:
        found.append(pd.DataFrame(cells).dropna().assign(code=code, name=title, unit=unit))

    for code, variable in variables.OBSERVATIONS.items():
        values = _get(people, *variable.variables)
        if isinstance(variable, variables.Number):
            valid = values.where((values >= variable.low) & (values <= variable.high))
            add(code, variable.title, variable.unit, value=valid.mean(axis=1).round(4))
        else:
            add(code, variable.title, category=_first(values).map(variable.names))
    ever, now = (column for _, column in _get(people, "SMQ020", "SMQ040").items())
    smoking = now.map({1: "every day", 2: "some days", 3: "former"}).fillna(ever.map({2: "never"}))
    add(variables.SMOKING, "Smoking", category=smoking)
    insurance = _first(_get(people, "HIQ011")).map({1: "other", 2: "none"}).astype(object)
    for name, kind in reversed(variables.INSURANCES.items()):
        insurance[_first(_get(people, name, name.replace("031", "032"))) < 77] = kind
    add(variables.INSURANCE, "Insurance", category=insurance)
    items = _get(people, *variables.PHQ9_ITEMS)
    add(PHQ9, "PHQ-9 total", value=items.where(items <= 3).sum(axis=1, skipna=False))

    rows = pd.concat(found).astype({"category": "str", "unit": "str"})
    screening, day = (rows["code"] == PHQ9).to_numpy(), visit.reindex(rows.index)
    return rows.assign(
        observation_id=rows.index + "/" + rows["code"],
        encounter_id=rows.index.where(screening),
        time=day.where(screening, day - _DAY),
    )


def _prescriptions(drugs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The medications, and a note per person that lists them with their reasons for use."""
    names = ["RXDDRUG", "RXDDRGID", *(f"RXDRS{kind}{n}" for kind in "CD" for n in "123")]
    cells = _get(drugs, *names).astype(str).fillna("")
    cells = cells.mask(cells.isin(["55555", "77777", "99999"]), "")
    cells = cells[cells["RXDDRUG"] != ""]
    name = cells["RXDDRUG"].str.lower().str.replace("; ", " + ")
    codes = _joined(cells[names[2:5]], " ")
    reasons = _joined(cells[names[5:]].where(cells[names[2:5]].to_numpy() != "", ""), " and ")
    medications = pd.DataFrame({"code": cells["RXDDRGID"], "name": name, "reason_codes": codes})
    number = medications.groupby(level=0).cumcount().astype(str)
    medications["medication_id"] = medications.index + "/" + number.to_numpy()
    sentences = name + reasons.where(reasons == "", " for " + reasons.str.lower()) + "."
    notes = sentences.groupby(level=0).agg(" ".join).to_frame("text")
    return medications.replace("", None), notes.assign(note_id=notes.index)


def _joined(cells: pd.DataFrame, separator: str) -> pd.Series:
    joined = [separator.join(filter(None, row)) for row in cells.to_numpy()]
    return pd.Series(joined, cells.index, dtype=str)
