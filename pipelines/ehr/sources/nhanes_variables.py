"""Which NHANES variables are read, and what their codes mean.

They are the ones that a chart would hold. Self-rated health, sleep and visits to a mental-health
professional are left out: they come close to asking the questionnaire again. Only listed codes and
ranges are values, so 7, 9, 77, 99 and the like (refused, don't know) are missing.
"""

from typing import NamedTuple


class Number(NamedTuple):
    variables: tuple[str, ...]
    """Repeated readings are averaged, and a variable's later name follows its earlier one."""
    title: str
    low: float
    high: float
    unit: str | None = None


class Category(NamedTuple):
    variables: tuple[str, ...]
    title: str
    names: dict[int, str]


_YES_NO = {1: "yes", 2: "no"}
_SYSTOLIC = ("BPXSY1", "BPXSY2", "BPXSY3", "BPXOSY1", "BPXOSY2", "BPXOSY3")

OBSERVATIONS: dict[str, Number | Category] = {
    "income_ratio": Number(("INDFMPIR",), "Family income over the poverty line, 5 at most", 0, 5),
    "63512-8": Number(("DMDHHSIZ",), "People in the household", 1, 7),
    "family_size": Number(("DMDFMSIZ",), "People in the family", 1, 7),
    "young_children": Number(("DMDHHSZA",), "Children of 5 or under at home", 0, 3),
    "older_children": Number(("DMDHHSZB",), "Children of 6 to 17 at home", 0, 4),
    "82589-3": Category(
        ("DMDEDUC2",),
        "Education",
        {1: "under 9th grade", 2: "9th to 11th grade", 3: "high school", 4: "some college"}
        | {5: "college graduate"},
    ),
    "marital_status": Category(
        ("DMDMARTL",),
        "Marital status",
        {1: "married", 2: "widowed", 3: "divorced", 4: "separated", 5: "never married"}
        | {6: "living with partner"},
    ),
    "born_in_us": Category(("DMDBORN4",), "Born in the United States", _YES_NO),
    "citizen": Category(("DMDCITZN",), "US citizen", _YES_NO),
    "veteran": Category(("DMQMILIZ",), "Served in the armed forces", _YES_NO),
    "language": Category(("SIALANG",), "Language of the interview", {1: "English", 2: "Spanish"}),
    "insurance_gap": Category(("HIQ210",), "Insured, but not for all of the past year", _YES_NO),
    "usual_care": Category(
        ("HUQ041",),
        "Usual place of care",
        {1: "clinic", 2: "doctor's office", 3: "emergency room", 4: "hospital outpatient"},
    ),
    "has_usual_care": Category(("HUQ030",), "Has a usual place of care", _YES_NO | {3: "yes"}),
    "visits_band": Number(("HUQ051",), "Visits in a year, in bands from none to 16 or more", 0, 8),
    "hospital_stay": Category(("HUQ071",), "Overnight in hospital in the past year", _YES_NO),
    "8302-2": Number(("BMXHT",), "Height", 40, 250, "cm"),
    "29463-7": Number(("BMXWT",), "Weight", 1, 400, "kg"),
    "39156-5": Number(("BMXBMI",), "Body mass index", 8, 150, "kg/m2"),
    "8280-0": Number(("BMXWAIST",), "Waist", 30, 250, "cm"),
    "8867-4": Number(("BPXPLS", "BPXOPLS1"), "Pulse", 20, 250, "/min"),
    "8480-6": Number(_SYSTOLIC, "Systolic pressure", 50, 300, "mm[Hg]"),
    "8462-4": Number(
        tuple(name.replace("SY", "DI") for name in _SYSTOLIC),
        "Diastolic pressure",
        1,
        200,
        "mm[Hg]",
    ),
    "4548-4": Number(("LBXGH",), "Hemoglobin A1c", 2, 25, "%"),
    "cigarettes_a_day": Number(("SMD650",), "Cigarettes a day, of those who smoke", 1, 95),
    "first_cigarette": Category(
        ("SMQ078",),
        "Time from waking to the first cigarette",
        {1: "within 5 minutes", 2: "within 30 minutes"} | dict.fromkeys(range(3, 8), "later"),
    ),
}
SMOKING, INSURANCE = "72166-2", "76437-3"
INSURANCES = {"HIQ031D": "medicaid", "HIQ031A": "private", "HIQ031B": "medicare"}
"""A person with several counts under the first."""

PHQ9_ITEMS = [f"DPQ0{item}0" for item in range(1, 10)]

DIAGNOSES = {
    "BPQ020": ("I10", "Hypertension"),
    "BPQ080": ("E78.0", "High cholesterol"),
    "DIQ010": ("E11", "Diabetes"),
    "DIQ160": ("R73.03", "Prediabetes"),
    "DIQ080": ("E11.319", "Diabetic retinopathy"),
    "MCQ010": ("J45", "Asthma"),
    "MCQ040": ("J45.901", "Asthma attack in the past year"),
    "MCQ053": ("D64.9", "Anemia"),
    "MCQ080": ("E66.3", "Overweight"),
    "MCQ160A": ("M13.9", "Arthritis"),
    "MCQ160N": ("M10", "Gout"),
    "MCQ160B": ("I50", "Heart failure"),
    "MCQ160C": ("I25", "Coronary heart disease"),
    "MCQ160D": ("I20", "Angina"),
    "MCQ160E": ("I21", "Heart attack"),
    "MCQ160F": ("I63", "Stroke"),
    "MCQ160G": ("J43", "Emphysema"),
    "MCQ160M": ("E07.9", "Thyroid problem"),
    "MCQ160K": ("J42", "Chronic bronchitis"),
    "MCQ160L": ("K76.9", "Liver condition"),
    "MCQ160O": ("J44", "COPD"),
    "MCQ160P": ("J44", "COPD"),
    "MCQ203": ("R17", "Jaundice"),
    "MCQ220": ("C80", "Cancer"),
}
"""Questions of the form "has a doctor ever told you", with the nearest ICD-10 code."""

SEXES = {1: "male", 2: "female"}
RACES = {1: "hispanic", 2: "hispanic", 3: "white", 4: "black", 5: "other", 6: "asian", 7: "other"}
COMPONENTS = (
    "DEMO",
    "DPQ",
    "BMX",
    "BPX",
    "BPQ",
    "DIQ",
    "GHB",
    "HIQ",
    "HUQ",
    "MCQ",
    "SMQ",
    "RXQ_RX",
)
