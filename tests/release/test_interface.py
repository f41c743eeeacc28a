"""What the manual and the docstrings of release 0.2.0 show. None of it may go."""

import inspect
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.cli import main

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "assets" / "example.csv"
V1 = ROOT / "tests" / "fixtures" / "v1"

NAMES = (
    "LALO Cache Cancelled Dataset LaloError LaloWarning Project Settings load recommended "
    "disambiguate"
)
PLOTS = (
    "convergence distribution map set_sizes co_occurrence distractors confusion accuracy annotator "
    "reliability"
)
BASELINES = "CLPL IPAL LSBCMM PLKNN PLSVM"
TUNING = (
    "max_iter tol solver rank bandwidth sharpness distractor_penalty vote_weight allow_outside "
    "verify evidence contrast balance group_rule"
)
SETTINGS = f"k lam mu {TUNING} scaling preset left_out"
FITTED = "classes_ transduction_ n_features_in_ get_params set_params"

# The keys name the objects that the fixture ``objects`` makes.
MEMBERS = {
    "lalo": f"{NAMES} baselines plots __version__",
    "plots": PLOTS,
    "LALO": f"{FITTED} k lam mu {TUNING} random_state label_distributions_ n_iter_ convergence_ "
    "objective_ stages_ false_listing_rates_ solver_ rank_ solver_gap_",
    "CLPL": f"{FITTED} coef_",
    "IPAL": f"{FITTED} label_distributions_",
    "LSBCMM": f"{FITTED} bound_ n_iter_",
    "PLKNN": FITTED,
    "PLSVM": f"{FITTED} coef_ lam_",
    "Progress": "phase step",
    "Settings": SETTINGS,
    "Dataset": "X candidates classes ids truth votes groups ordered report preparation media",
    "Project": "data settings audit target reviewer",
    "Addition": "summary warnings changed",
    "Guarantee": "threshold more_checks",
}

# Parameters in their order. Those after * are keywords, and those with = may be left out.
CALLS = {
    "lalo.load": "source * votes=",
    "lalo.recommended": "",
    "lalo.LALO": "k= lam= mu= * " + "= ".join(TUNING.split()) + "= random_state=",
    "lalo.Cache": "max_bytes=",
    "lalo.disambiguate": "source * votes=",
    "lalo.Project": "data settings=",
    "plots.distribution": "project id",
    "lalo.baselines.CLPL": "C= * scaling= max_iter=",
    "lalo.baselines.IPAL": "k= alpha= n_steps= * scaling=",
    "lalo.baselines.LSBCMM": "n_components= variance= alpha= * scaling= max_iter=",
    "lalo.baselines.PLKNN": "k= * scaling=",
    "lalo.baselines.PLSVM": "lam= * scaling= max_iter=",
    **{
        f"{model}.{method}": parameters
        for model in ["LALO", *BASELINES.split()]
        for method, parameters in {
            "fit": "X y * votes= groups= ordered= callback= cache=" if model == "LALO" else "X y",
            "predict": "X",
            "decision_function": "X",
            "score": "X y sample_weight=",
        }.items()
    },
    "LALO.predict_proba": "X",
    "LALO.distributions_at": "iteration",
    "Settings.of": "preset=",
    "Dataset.preparation.transform": "rows",
    "Votes.without": "names",
    "Project.open": "file",
    "Project.save": "path media=",
    "Project.locate_media": "place",
    "Project.add": "source * votes= dry_run= force=",
    "Project.annotators": "",
    "Project.fit": "* cache= callback=",
    "Project.labels": "",
    "Project.predict": "source * votes=",
    "Project.queue": "size= reviewers=",
    "Project.decide": "id label",
    "Project.rule_out": "id label",
    "Project.skip": "id",
    "Project.accept": "ids",
    "Project.import_decisions": "source reviewer=",
    "Project.undo": "",
    "Project.redo": "",
    "Project.start_audit": "seed=",
    "Project.end_audit": "",
    "Project.next_audit_id": "",
    "Project.answer_audit": "label",
    "Audit.interval": "confidence=",
    "Audit.guarantee": "target= confidence=",
}

READING_OPTIONS = {
    **dict.fromkeys(["candidates", "id", "truth", "annotators", "no_answer"]),
    **dict.fromkeys(["votes_id", "votes_label", "votes_annotator"]),
    **dict.fromkeys(["separator", "encoding", "header_row", "sheet", "decimal", "date_order"]),
    **dict.fromkeys(["label_separator", "transpose", "numbers", "table", "media", "group"]),
    "roles": {},
    "kinds": {},
    "encoders": {},
    "ordered": False,
    "merge_case": None,
}

READING_FLAGS = (
    "-o= --output= -q --quiet --candidates= --id= --truth= --role=a=id --annotators= --no-answer= "
    "--separator=tab --encoding=utf-8 --header-row= --sheet= --decimal=. --decimal=, "
    "--date-order=dmy --date-order=mdy --label-separator=space --merge-case --transpose= "
    "--group= --media= --table= --numbers=counts"
)
FITTING_FLAGS = (
    "--kind=a=text --generate=p=1,r=2,eps=0.7,seed=3 --votes= --votes-id= --votes-label= "
    "--votes-annotator= --jobs= --scheduler= --encoder=a=default --order=a,b --group-rule=distinct"
)
# A flag that ends in = takes any value. One that is repeated has each of those choices.
COMMANDS = {
    "app": "--port= --host= --no-browser",
    "app FILE": "--no-browser",
    "run FILE": f"{READING_FLAGS} {FITTING_FLAGS} --preset=recommended --preset=paper --k= --lam= "
    "--mu= --tune --allow-outside --scaling=recommended --scaling=standard --scaling=none "
    "--bandwidth= --sharpness= --distractor-penalty= --vote-weight= --max-iter= --tol= --tol=auto "
    "--solver=auto --solver=cvxpy --solver=projection --rank= --rank=auto --rank=exact --verify "
    "--decisions= --queue= --project= --distributions --keep-columns --details --min-confidence= "
    "--history= --force --leave-out= --reviewer= --split=ann,bo --with-media",
    "predict PROJECT FILE": READING_FLAGS,
    "add PROJECT FILE": f"{READING_FLAGS} --votes= --dry-run --force --changes=",
    "compare FILE": f"{READING_FLAGS} {FITTING_FLAGS} --methods=lalo --repeats= --own-splits "
    "--ordered --study=table --study=eps --study=p1 --study=p2 --study=p3 --study=k --study=lam "
    "--study=mu --max-rows= --format=markdown --format=csv --format=latex --checkpoint=",
}
# Streamlit takes a page's address from its file's name.
PAGES = ["fit", "inspect", "review", "annotators", "compare", "export"]


@pytest.fixture(scope="module")
def objects():
    project = lalo.Project.open(V1 / "audit" / "project.lalo")
    data, heard = project.data, []
    model = lalo.LALO(solver="projection").fit(data.X, data.candidates, callback=heard.append)
    return {
        "lalo": lalo,
        "plots": lalo.plots,
        "LALO": model,
        **{
            name: getattr(lalo.baselines, name)().fit(data.X, data.candidates)
            for name in BASELINES.split()
        },
        "Progress": heard[0],
        "Settings": project.settings,
        "Dataset": data,
        "Votes": lalo.Project.open(V1 / "votes_file" / "project.lalo").data.votes,
        "Project": project,
        "Addition": project.add(V1 / "audit" / "new.csv", dry_run=True),
        "Audit": project.audit,
        "Guarantee": project.audit.guarantee(),
    }


def test_names_are_exported():
    assert set(NAMES.split()) <= set(lalo.__all__)
    assert set(BASELINES.split()) <= set(lalo.baselines.__all__)
    assert issubclass(lalo.LaloError, ValueError)
    assert issubclass(lalo.LaloWarning, UserWarning)
    assert issubclass(lalo.Cancelled, Exception)
    assert list(lalo.recommended().named_steps) == ["scaler", "lalo"]


@pytest.mark.parametrize("owner", MEMBERS)
def test_members(objects, owner):
    assert [name for name in MEMBERS[owner].split() if not hasattr(objects[owner], name)] == []


@pytest.mark.parametrize("path", CALLS)
def test_parameters(objects, path):
    owner, *attributes = path.split(".")
    signature = inspect.signature(reduce(getattr, attributes, objects[owner]))
    listed = CALLS[path].replace("*", "").split()
    names = [name.rstrip("=") for name in listed]
    positional = CALLS[path].partition("*")[0].replace("=", "").split()

    assert set(names) <= set(signature.parameters)
    assert list(signature.parameters)[: len(positional)] == positional
    # Binding raises TypeError if such a call would fail.
    signature.bind(**dict.fromkeys(names))
    signature.bind(*positional, **dict.fromkeys(names[len(positional) :]))
    signature.bind(**{name: None for name in listed if not name.endswith("=")})


def test_reading_options():
    data = lalo.load(EXAMPLE, **READING_OPTIONS)
    np.testing.assert_array_equal(data.X, lalo.load(EXAMPLE).X)
    project = lalo.Project(data, lalo.Settings.of(solver="projection"))
    assert project.predict(EXAMPLE, **READING_OPTIONS).equals(project.predict(EXAMPLE))


def test_roles_and_kinds():
    kinds = {
        "number": ["1.5", "2"],
        "boolean": ["yes", "no"],
        "category": ["red", "blue"],
        "date": ["2024-01-30", "2024-02-20"],
        "text": ["a small brown bird", "a tall grey bird"],
        "vector": ["[1, 2]", "[3, 4]"],
    }
    frame = pd.DataFrame({name: cells * 3 for name, cells in kinds.items()})
    frame = frame.assign(a=list("uvwxyz"), b=["p|q", "q|r", "p|r"] * 2, c=list("pqr") * 2, d=1)
    for role in ("candidates", "annotator"):
        roles = dict.fromkeys(kinds, "feature") | {"a": "id", "b": role}
        roles |= {"c": "truth", "d": "ignored"}
        columns = lalo.load(frame, roles=roles, kinds={k: k for k in kinds}).report.columns
        assert {column.name: column.role for column in columns} == roles
        assert [column.kind for column in columns if column.role == "feature"] == list(kinds)


def test_export_options(objects):
    options = {"distributions": True, "keep_columns": True, "details": True, "min_confidence": 1}
    table = objects["Project"].labels(**options)
    assert {"p_wren", "x0", "tied"} <= set(table.columns)
    assert (table["label"] == "").any()


@pytest.mark.parametrize("preset", ["recommended", "paper"])
def test_presets_take_every_setting(preset):
    settings = lalo.Settings.of(preset)
    values = {name: getattr(settings, name) for name in SETTINGS.split()}
    assert lalo.Settings.of(**values) == settings


def exit_code(arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code


@pytest.mark.parametrize("command", COMMANDS)
def test_flags(command, capsys):
    """A wrong value is refused before ``--help`` is reached, but an unknown flag is not."""
    flags = COMMANDS[command].split()
    arguments = [flag + "1" if flag.endswith("=") else flag for flag in flags]
    whole_help = "--help-all" if command.startswith("run") else "--help"
    assert exit_code([*command.split(), *arguments, whole_help]) == 0
    text = capsys.readouterr().out
    offered = set(re.findall(r"(?m)(?:^  |, )(--?[a-z][a-z-]*)", text))
    assert {flag.partition("=")[0] for flag in flags} <= offered
    for argument in command.split()[1:]:
        assert re.search(rf"(?m)^  {argument}\b", text)


def test_version_flag(capsys):
    assert exit_code(["--version"]) == 0
    assert capsys.readouterr().out.strip() == f"lalo {lalo.__version__}"


def test_compared_methods(capsys):
    methods = "lalo,recommended,plknn,clpl,ipal,plsvm,lsbcmm"
    arguments = ["--methods", methods, "--repeats", "1", "--jobs", "1", "--format", "csv"]
    assert main(["compare", str(V1 / "checkpoint" / "birds.csv"), *arguments]) == 0
    names = {line.partition(",")[0] for line in capsys.readouterr().out.splitlines()}
    assert {
        "LALO (paper)",
        "LALO (recommended)",
        "PL-KNN",
        "CLPL",
        "IPAL",
        "PL-SVM",
        "LSB-CMM",
    } <= names


def test_page_routes():
    assert (ROOT / "app.py").is_file()
    assert set(PAGES) <= {path.stem for path in (ROOT / "pages").glob("*.py")}
