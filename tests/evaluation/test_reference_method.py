import pytest

from lalo.cli import main
from tests.helpers import ROOT


@pytest.mark.parametrize("studies", [[], ["--study", "k", "--study", "table"]])
def test_the_first_method_named_is_the_reference(studies, tmp_path):
    command = ["compare", str(ROOT / "assets" / "example.csv"), "--methods", "plknn,lalo"]
    output = tmp_path / "tables.md"
    assert main([*command, *studies, "--repeats", "2", "--jobs", "1", "-o", str(output)]) == 0
    assert "| PL-KNN against | LALO (paper) |" in output.read_text("utf-8")
