import codecs
import json
import shlex

from lalo.cli import main
from tests.crowds import answers
from tests.helpers import csv_rows


def label_studio_export(frame):
    def annotation(worker, label):
        choice = {"from_name": "tree", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": {"email": f"{worker}@example.org"}, "result": [choice]}

    tasks = [
        {
            "id": number,
            "data": {"image": f"/data/upload/{item}.jpg"},
            "annotations": list(map(annotation, own["worker"], own["label"])),
        }
        for number, (item, own) in enumerate(frame.groupby("item", sort=False), 1)
    ]
    tasks[0]["annotations"].append({"completed_by": 9, "was_cancelled": True, "result": []})
    return json.dumps(tasks)


def test_from_one_exported_file_to_downloaded_labels(new_tab, tmp_path, monkeypatch):
    frame = answers()
    (tmp_path / "export.json").write_text(label_studio_export(frame))
    tab = new_tab().open().upload(tmp_path / "export.json")
    tab.sees("Label Studio").sees("Answers left out: 1").go("Fit").fitted(1)

    tab.go("Annotators").sees("hardly depend on the class").click("Leave them out").sees(
        "The last step"
    )
    tab.page.reload()
    tab.sees("Left out of the fit").go("Review").click("Files", "radio").idle()
    wanted = csv_rows(tab.download("Queue"))
    assert wanted and "ace@example.org" not in str(wanted)

    monkeypatch.chdir(tmp_path)
    command = tab.go("Export").page.get_by_test_id("stCode").inner_text()
    exported = tab.download("Download labels")
    assert "--leave-out stuck@example.org" in command and main(shlex.split(command)[1:]) == 0
    assert exported == codecs.BOM_UTF8 + (tmp_path / "labels.csv").read_bytes()
    truth = frame.drop_duplicates("item")["truth"].to_numpy()
    assert (truth == [row["label"] for row in csv_rows(exported)]).mean() > 0.9
