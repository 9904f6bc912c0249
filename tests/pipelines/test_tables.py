import shutil

import pandas as pd

from data_contracts.contract import Column, Contract
from pipelines.storage.tables import Tables

WORDS = Contract("words", "Some words.", (Column("word", "text", "A word"),), ("word",))


def test_a_running_process_sees_each_commit_and_a_restored_table(home, tmp_path):
    def write(word):
        Tables(home).replace(WORDS, pd.DataFrame({"word": [word]}))

    def restore(backup):
        shutil.rmtree(home.tables)
        shutil.copytree(tmp_path / backup, home.tables)

    def read():
        return Tables(home).read(WORDS)["word"].item()

    for word in ("first", "second"):
        write(word)
        assert read() == word
        shutil.copytree(home.tables, tmp_path / word)
    restore("first")
    assert read() == "first"
    write("another second")
    assert read() == "another second"
    restore("second")  # as many versions, and other files
    assert read() == "second"
