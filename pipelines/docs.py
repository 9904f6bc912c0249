"""Prints the data dictionary; `make docs` saves it."""

from data_contracts.dictionary import data_dictionary
from pipelines.domains import TABLES

if __name__ == "__main__":
    print(data_dictionary(TABLES), end="")
