"""The clinical codes that phflow knows by name."""

PHQ9, PHQ2, GAD7, INCOME = "44261-6", "55758-7", "70274-6", "63586-2"
LABEL = "label"
"""The code under which `ehr_table`'s outcome is stored."""

# ICD-10 codes are beginnings; SNOMED codes, being all digits, are whole.
DEPRESSION = ("F32", "F33", "F34.1", "35489007", "370143000", "78667006")
ANXIETY = ("F40", "F41", "197480006", "21897009", "80583007")

PLAIN_NAMES = {
    PHQ9: "earlier_phq9",
    PHQ2: "earlier_phq2",
    GAD7: "earlier_gad7",
    INCOME: "income",
    "8302-2": "height",
    "29463-7": "weight",
    "39156-5": "bmi",
    "8280-0": "waist",
    "8480-6": "systolic_pressure",
    "8462-4": "diastolic_pressure",
    "8867-4": "pulse",
    "9279-1": "respiratory_rate",
    "72514-3": "pain_score",
    "4548-4": "hba1c",
    "2093-3": "cholesterol",
    "718-7": "hemoglobin",
    "72166-2": "smoking",
    "76437-3": "insurance",
    "67875-5": "employment",
    "82589-3": "education",
    "71802-3": "housing",
    "93038-8": "stress",
    "63512-8": "household_size",
}
"""The model's column for a LOINC code. Any other code's is `code_` and the code."""

IDENTIFYING = ("56799-0", "54125-0", "45392-8", "45394-4", "21112-8", "42077-8", "45396-9")
"""Observations that hold an address, name, birth date, phone or social security number."""

RACES = {
    "white": "white",
    "black": "black",
    "asian": "asian",
    "indian": "native american",
    "hawaiian": "pacific islander",
    "pacific": "pacific islander",
}
"""A word in a source's name for a race, and phflow's name. Hispanic ethnicity comes first."""
