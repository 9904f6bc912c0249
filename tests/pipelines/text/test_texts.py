import csv

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_contracts.errors import InputError
from data_contracts.text import TEXTS
from pipelines.storage.tables import Tables
from pipelines.text.texts import TEXT_FILES
from tests.support.homes import real
from tests.support.reading import loader, read_source


def rows(home, path, *columns):
    tables, bad = read_source(TEXT_FILES, home, path)
    assert not bad
    found = tables["texts"].sort_values("position")[list(columns or ("text", "label"))]
    return [tuple(row) for row in found.fillna("").to_numpy()]


def written(folder, name, content):
    (folder / name).write_text(content, "utf-8", newline="")
    return folder / name


PIECES = st.sampled_from(
    ['"', ",", ";", "\t", "\n", "=1+1", "😊", "é", "#tag", "NA", "'", " ", "a"]
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(PIECES, max_size=6).map("".join).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_any_texts_come_back_whole_in_order_with_their_repeats(home, texts, separator, labelled):
    expected = [(text, "joy" * labelled) for text in texts * 2]
    with (path := home.scratch / "posts.csv").open("w", encoding="utf-8", newline="") as file:
        table = [row[: 1 + labelled] for row in [("Tweet", "Emotion"), *expected]]
        csv.writer(file, delimiter=separator).writerows(table)
    assert rows(home, path) == expected


def test_a_quote_that_never_closes_swallows_no_row(home, tmp_path):
    content = 'text\tlabel\n"so tired\tsad\nfine, thanks\tglad\n"ok" he said\tglad\n'
    assert rows(home, written(tmp_path, "raw.tsv", content)) == [
        ('"so tired', "sad"),
        ("fine, thanks", "glad"),
        ('"ok" he said', "glad"),
    ]
    with pytest.raises(InputError, match=r"row 2 of raw\.csv, a quote is not closed"):
        rows(home, written(tmp_path, "raw.csv", content.replace("\t", ",")))


@pytest.mark.parametrize(("name", "header"), [("posts.txt", ""), ("posts.csv", "Text\r\n")])
def test_a_list_of_lines_is_a_text_to_a_line(home, tmp_path, name, header):
    lines = ["tired, but fine", '"never again', "comment", "# 1 nurse", 'a "good" day']
    path = written(tmp_path, name, header + "\r\n\r\n".join(lines))
    assert rows(home, path, "text") == [(line,) for line in lines]


def test_splits_come_from_a_column_or_a_files_name(home, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    written(folder, "Dev.csv", "sentence,label\na,1.0\nsentence,label\nb,N/A\n")
    written(folder, "rest.csv", "text,label,split\na,0,Training\nc,1,\nd,1,TEST\n")
    assert rows(home, folder, "text", "label", "split") == [
        ("a", "1", "val"),
        ("b", "", "val"),
        ("a", "0", "train"),
        ("c", "1", ""),
        ("d", "1", "test"),
    ]


def test_a_later_file_corrects_a_label_but_a_bare_text_erases_none(home, tmp_path):
    own = loader(TEXT_FILES, home, text={"columns": {"text": "Q7", "label": "Mood"}})
    own.refresh(str(written(tmp_path, "a.csv", "q7,mood,comment\nok,sad,x\nlow,sad,x\n")))
    own.refresh(str(written(tmp_path, "b.csv", "q7,mood\nok,glad\nlow,\nnew,\n")))
    stored = Tables(home).read(TEXTS).set_index("text")["label"].fillna("")
    assert stored.to_dict() == {"ok": "glad", "low": "sad", "new": ""}


@pytest.mark.parametrize("column", ["text", "label"])
def test_a_misspelt_heading_in_the_settings_is_an_error(home, tmp_path, column):
    own = loader(TEXT_FILES, home, text={"columns": {column: "Modo"}})
    path = written(tmp_path, "a.csv", "text,label,Mood\nok,1,glad\n")
    with pytest.raises(InputError, match="missing the column Modo"), own.read(path):
        pass
    [(_, bare)] = own.frames(str(written(tmp_path, "new.txt", "no label yet\n")))
    assert bare["text"].tolist() == ["no label yet"]


def test_a_bad_row_is_set_aside_without_its_text(home, tmp_path):
    table = pd.DataFrame({"text": ["private"] * 300, "label": "joy", "split": "train"})
    table.loc[0, "split"], table.loc[1, "text"] = "later", "private " * 13_000
    table.to_csv(tmp_path / "posts.csv", index=False)
    _, bad = read_source(TEXT_FILES, home, tmp_path / "posts.csv")
    reasons = ["split is not a known code", "the text is over 100,000 characters"]
    assert [row["reason"] for row in bad] == reasons
    assert "private" not in str(bad)


def test_tweeteval_has_its_published_parts(home):
    tables, _ = read_source(TEXT_FILES, home, real("texts/tweeteval_emotion.csv.gz"))
    counts = tables["texts"]["split"].value_counts().to_dict()
    assert counts == {"train": 3257, "val": 374, "test": 1421}


def test_no_text_is_taken_for_a_footnote_and_blank_answers_are_skipped(home, tmp_path):
    content = "text,label\nfine,joy\n,joy\n\u3000,sad\nI have no label yet\nnor have I"
    found = rows(home, written(tmp_path, "a.csv", content))
    assert found == [("fine", "joy"), ("I have no label yet", ""), ("nor have I", "")]


def test_a_file_whose_texts_are_all_empty_says_so(home, tmp_path):
    with pytest.raises(InputError, match="has no texts"):
        rows(home, written(tmp_path, "a.csv", "text,label\n,joy\n"))


def test_a_hashtag_row_with_a_bare_comma_is_no_comment(home, tmp_path):
    with pytest.raises(InputError, match="more or fewer cells"):
        rows(home, written(tmp_path, "a.csv", "text,label\nfine,joy\n#blessed, really,joy\n"))


def test_two_stray_quotes_do_not_join_rows(home, tmp_path):
    lines = [('"so done', "sad"), ("lovely", "joy"), ('6 ft 2"', "sad"), ("good", "joy")]
    content = "".join(f"{text}\t{label}\n" for text, label in [("text", "label"), *lines])
    assert rows(home, written(tmp_path, "a.tsv", content)) == lines


def test_labelled_lines_without_a_header_are_not_read_as_prose(home, tmp_path):
    with pytest.raises(InputError, match="seems to hold labels"):
        rows(home, written(tmp_path, "a.txt", "i feel low;sad\ni feel good;joy\n" * 10))
