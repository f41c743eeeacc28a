import io

import numpy as np
import openpyxl
import pandas as pd

import lalo
from tests.crowds import answers
from tests.helpers import blob_frame, csv_rows


def exported(tab):
    tab.go("Export").sees("Download labels").page.get_by_text("Details", exact=True).click()
    return csv_rows(tab.idle().download("Download labels"))


def test_a_batch_is_shown_first_and_then_added_although_the_page_is_left(new_tab, tmp_path):
    frame = answers()
    frame.iloc[:250].to_csv(first := tmp_path / "first.csv", index=False)
    frame.to_csv(grown := tmp_path / "grown.csv", index=False)
    (broken := tmp_path / "broken.csv").write_text(
        "item,worker,label\nt1,ace,elm,oak\nt2,ace,elm\n"
    )
    tab = new_tab().open().upload(first).go("Review").sees("Which is right?")
    decided = tab.row_heading().inner_text().split()[1]
    tab.page.keyboard.press("2")
    tab.sees("Saved: row").go("Data").click("Add a batch")
    tab.send(broken, "The next batch").sees("line 2 has 4 fields")
    tab.click("Leave the project as it is").click("Add a batch").send(grown, "The next batch")
    tab.sees("800 new votes").sees("5 new annotators")
    assert tab.metric("Votes").inner_text() == "250"

    other = new_tab().open(tab.page.url)
    tab.page.get_by_role("button", name="Add and refit").click()
    tab.go("Fit").go("Data").sees("The last batch was added")
    other.sees("The last batch was added")
    tab.open(tab.page.url).sees("The label changed in").page.get_by_text("The last batch").click()
    assert set(csv_rows(tab.download("The changed labels"))[0]) == {"item", "before", "after"}
    tab.click("Add a batch").send(grown, "The next batch")
    tab.sees("already has all of this")
    assert tab.metric("Votes").inner_text() == "1,050"

    rows = {row["item"]: row for row in exported(tab)}
    assert rows[decided]["source"] == "reviewer"
    at_once = lalo.Project(lalo.load(grown))
    at_once.decide(decided, rows[decided]["label"])
    assert [row["label"] for row in rows.values()] == at_once.labels()["label"].tolist()


def test_the_queue_goes_out_and_a_disagreement_comes_back_to_be_settled(new_tab, table):
    tab = (
        new_tab().open().upload(table).go("Review").click("Files", "radio").click("Excel", "radio")
    )
    sheet = openpyxl.load_workbook(io.BytesIO(tab.idle().download("Queue"))).active
    row = pd.read_csv(table).set_index("id").loc[row_id := sheet["A2"].value]
    for name, label in zip(("ann", "bo"), row["candidates"].split("|"), strict=True):
        (path := table.with_name(f"{name}.csv")).write_text(
            f"id,label,reviewer\n{row_id},{label},{name}\n"
        )
        tab.send(path, "Decisions").sees(f"{name}.csv").idle()
    tab.click("Queue", "radio").sees("Reviewers disagree")
    assert tab.row_heading().inner_text() == f"Row {row_id}"
    tab.page.get_by_label("Your name").fill("cy")
    tab.page.keyboard.press("Enter")
    tab.idle().click(row["truth"]).sees("Saved: row")
    (settled,) = [line for line in exported(tab) if line["source"] == "reviewer"]
    assert (settled["id"], settled["label"], settled["reviewer"]) == (row_id, row["truth"], "cy")


def test_a_group_and_an_order_are_offered_and_not_assumed(new_tab, tmp_path):
    frame = blob_frame(120, names=["10", "20", "30", "40", "50"], spread=2.2)
    roughly = frame["truth"].astype(int) + np.random.default_rng(0).normal(0, 6, 120)
    frame = frame.iloc[roughly.argsort()].reset_index(drop=True)  # a photo holds near classes
    frame["photo"] = [f"p{at}" for at in np.arange(120) // 3]
    frame["candidates"] = frame.groupby("photo")["truth"].transform(lambda own: "|".join(set(own)))
    frame.to_csv(path := tmp_path / "photos.csv", index=False)

    def command():
        return tab.go("Export").page.get_by_test_id("stCode").inner_text()

    tab = new_tab().open().upload(path)
    assert "photo " not in command().replace("photos", "") and "--ordered" not in command()
    tab.go("Fit").fitted(1).go("Data").click("Use it as the group")
    tab.go("Fit").fitted(2).sees("Run 1: no groups").go("Data")
    tab.page.get_by_text("Order of the classes").click()
    tab.click("Order them by number")
    tab.go("Fit").sees("Rule within a group").sees("Mean error").go("Review").sees("Its group")
    assert "--ordered" in command()
    labels = pd.Series([row["label"] for row in exported(tab)]).groupby(frame["photo"]).agg(set)
    assert labels.equals(frame.groupby("photo")["truth"].agg(set).rename(None))
