"""From a zip of pictures to reviewed labels."""

import io
import zipfile

from PIL import Image

from tests.helpers import csv_rows

COLOURS = {"blue": (0, 0, 250), "green": (0, 250, 0), "red": (250, 0, 0)}


def test_a_zip_is_seen_sorted_in_the_gallery_and_exported(new_tab, tmp_path):
    names, lines = list(COLOURS), ["file,hue,candidates"]
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for row in range(24):
            truth, other = names[row % 3], names[(row + 1 + row // 3 % 2) % 3]
            vector = f"{row % 3 + row / 99:.3f} " * 64  # with an embedding, no model is needed
            lines.append(f"{row}.png,{vector},{truth}|{other}")
            Image.new("RGB", (32, 32), COLOURS[truth]).save(content := io.BytesIO(), "PNG")
            archive.writestr(f"{row}.png", content.getvalue())
        archive.writestr("rows.csv", "\n".join(lines))
    tab = new_tab().open().upload(tmp_path / "set.zip").go("Review").sees("Which is right?").idle()

    row = int(tab.row_heading().inner_text().removeprefix("Row ").split(".")[0])
    picture = tab.page.get_by_test_id("stMain").get_by_test_id("stImage").locator("img").first
    shown = tab.page.request.get(picture.evaluate("image => image.src")).body()
    pixel = Image.open(io.BytesIO(shown)).convert("RGB").getpixel((9, 9))
    assert pixel.index(max(pixel)) == COLOURS[names[row % 3]].index(250)

    tab.click("Gallery", "radio").sees("8 unchecked rows")
    tab.page.get_by_text("Wrong", exact=True).first.click()
    tab.click("Accept the unmarked").sees("7 rows accepted, and 1 marked wrong")
    rows = csv_rows(tab.go("Export").sees("Download labels").idle().download("Download labels"))
    decided = [line["label"] for line in rows if line["source"] == "reviewer"]
    assert (len(decided), decided.count("blue")) == (7, 7)
