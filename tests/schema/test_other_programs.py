"""Candidates as R and other programs write them."""

import pandas as pd
import pytest

import lalo
from lalo.data.generate import Noise
from lalo.data.loading import Origin
from lalo.formats.source import Source
from lalo.options import ReadOptions
from tests.helpers import blob_frame, question, read, sets


def table(*cells):
    return pd.DataFrame({"x": [n / 2 for n in range(len(cells))], "candidates": cells})


def test_na_alone_in_a_cell_is_a_question():
    frame = table("cat|dog", "NA", "dog")
    assert list(question(frame).choices) == ["NA", "empty"]
    assert sets(lalo.load(frame, no_answer="NA")) == [{"cat", "dog"}, {"cat", "dog"}, {"dog"}]
    assert not lalo.load(table("EU|NA", "NA", "EU")).report.warnings


@pytest.mark.parametrize(
    "cells, expected",
    [
        (("1:3", "c(1, 4)", "2"), [{"1", "2", "3"}, {"1", "4"}, {"2"}]),
        (("1:2", "2:3", "2"), [{"1", "2"}, {"2", "3"}, {"2"}]),
        (("4:3", "16:9", "4:3"), [{"4:3"}, {"16:9"}, {"4:3"}]),
        (("4:3|16:9", "4:3", "4"), [{"4:3", "16:9"}, {"4:3"}, {"4"}]),
    ],
)
def test_ranges_are_lists_only_among_lists_of_numbers(cells, expected):
    assert sets(lalo.load(table(*cells))) == expected


def test_na_among_marks_is_no_mark():
    data = read("x,cand_cat,cand_dog\n1.5,1,NA\n2.5,1,1\n3.5,NA,1\n")
    assert sets(data) == [{"cat"}, {"cat", "dog"}, {"dog"}]


def test_two_columns_of_lists_are_their_union():
    frame = table("cat|dog", "cat").assign(vet=["dog|eel", "cat|eel"])
    data = lalo.load(frame, candidates="candidates,vet")
    assert sets(data) == [{"cat", "dog", "eel"}, {"cat", "eel"}]


def test_nearly_blank_pixels_are_not_taken_for_a_truth():
    frame = blob_frame(40, names=["0", "1", "2"]).assign(pixel_0=0, pixel_1=0)
    frame.loc[frame.index[frame["truth"] == "1"][0], "pixel_1"] = 1
    assert "pixel_1" in lalo.load(frame).report.named("feature")


@pytest.mark.parametrize("saved_as", ["shift_jis", "utf-8"])
def test_new_rows_are_read_with_the_options_of_the_project(saved_as):
    text = blob_frame(30, names=["猫", "犬", "鳥"]).to_csv(index=False, sep="~")
    options = ReadOptions(encoding="shift_jis", separator="~")
    origin = Origin(Source("a.csv", text.encode("shift_jis")), options)
    project = lalo.Project(origin.read(), origin=origin)
    new = project.predict(Source("b.csv", text.encode(saved_as)))
    assert list(new["candidates"]) == list(project.labels()["candidates"])


def test_generating_candidates_rewords_the_report():
    frame = blob_frame(30).drop(columns="candidates").rename(columns={"truth": "label"})
    origin = Origin(Source("a.csv", frame.to_csv(index=False).encode()))
    assert "single label" in origin.read().report.warnings[0]
    generated = Origin(origin.source, noise=Noise()).read()
    assert not generated.report.warnings
    assert generated.report.decided["candidates"] == "generated (p=1,r=1)"
