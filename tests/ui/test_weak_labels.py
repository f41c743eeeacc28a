"""Several files, a taxonomy and votes against a class, as the pages show them."""

from tests.ui.test_what_is_shown import Tab


def test_a_file_for_each_annotator_and_votes_against_a_class():
    tab = Tab()
    files = {"ann.csv": "1,not ash\n2,elm\n3,ash", "bo.csv": "1,oak\n2,not oak\n3,ash"}
    uploads = [(name, f"id,label\n{lines}".encode(), "text/csv") for name, lines in files.items()]
    tab.test.file_uploader[0].set_value(uploads).run()
    tab.button("not").click().run()
    tab.session.selected = 0
    tab.show("pages/inspect.py")
    assert "ann: not “ash”" in tab.said() and "1 for “oak”: bo" in tab.said()


def test_a_taxonomy_can_follow_the_table():
    labels = ["downy", "hairy", "palm", "woodpecker"] * 5
    lines = "".join(f"{at % 4 + at / 99},{label}\n" for at, label in enumerate(labels))
    tab = Tab(content=f"mass,label\n{lines}".encode())
    (uploader,) = [own for own in tab.test.file_uploader if "parent" in own.label]
    uploader.set_value(("tree.csv", b"downy,woodpecker\nhairy,woodpecker\npalm", "text/csv")).run()
    totals = tab.show("pages/fit.py").dataframe[0].value
    assert list(totals["class"]) == ["downy", "hairy", "palm"]
    assert abs(totals["expected"].sum() - 20) < 0.2
    tab.session.selected = 3
    tab.show("pages/inspect.py")
    assert "amount to “woodpecker”" in tab.said()
