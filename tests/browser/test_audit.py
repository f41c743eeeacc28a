import lalo
from tests.helpers import ROOT, blob_frame


def open_audit(tab, path):
    tab.page.set_viewport_size({"width": 1366, "height": 768})
    tab.open().send(path).page.wait_for_url("**project=*")
    return tab.idle().go("Review").click("Audit", "radio")


def test_a_lone_candidate_cannot_tell_and_an_ending_that_is_undone(new_tab, tmp_path):
    frame = blob_frame(150, spread=0.5)
    project = lalo.Project(lalo.load(frame.assign(candidates=frame["truth"])))
    project.start_audit(seed=0)
    project.target = 0.8
    for _ in range(50):
        project.answer_audit(frame["truth"][next(project.audit.waiting())])
    project.save(tmp_path / "audit.lalo")

    tab = open_audit(new_tab(), tmp_path / "audit.lalo").sees("Check 51")
    tab.sees("Accept all 100 unchecked rows").sees("They include 100 rows with one candidate")
    for name in project.data.classes:
        assert tab.page.get_by_role("button", name=name).first.is_visible()
    tab.page.keyboard.press("0")
    tab.sees("Check 52").sees("1 of them “can't tell”")
    promise = tab.idle().page.get_by_text("Accept all 99 rows left in this audit").bounding_box()
    assert promise["y"] + promise["height"] < 768
    assert tab.metric("Checked").first.inner_text() == "50"

    tab.click("End the audit").sees("End it after 51 answers?")
    tab.page.keyboard.press("Escape")
    tab.idle().sees("Check 52").click("End the audit").click("Yes, end it")
    tab.sees("The audit has ended").open(tab.page.url).click("Audit", "radio")
    tab.click("bring the audit back").sees("Check 52").sees("at least 80% of them are right")
    new_tab().open(tab.page.url).click("Audit", "radio").sees("Check 53")  # the first tab has 52


def test_an_early_audit_says_which_rows_it_left_out(new_tab):
    tab = open_audit(new_tab(), ROOT / "tests" / "fixtures" / "v1" / "audit" / "project.lalo")
    tab.sees("did not draw from 16 rows").sees("Check 31")
