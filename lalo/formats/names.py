"""What a column's name suggests. Names are hints: content decides where it can."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache, lru_cache

from lalo.messages import LaloError, listing, quote
from lalo.options import ReadOptions

_LABEL = r"(label|class|answer|name|categor(y|ie)|specie|target|tag)e?s?"
_ABOUT = r"(id|age|conf|confidence|certainty|score|time|seconds|duration|date|comments?|notes?)"
_CROWD = (
    r"(annotator|rater|worker|coder|judge|labell?er|voter|contributor|turker|respondent|reader)"
)
_PERSON = rf"({_CROWD}|reviewer|user|who|participant|volunteer|observer|expert)"
PATTERNS = {
    "candidates": r"(?!(n|no|nr|num|number|count|total|is|has)_)"
    rf"((.*_)?(candidates?|cands?|kandidaten|candidat[os]*)(_({_LABEL}|sets?|lists?))*"
    rf"|(.*_)?(partial|possible|ambiguous|p)_?{_LABEL}|label_?(set|list)s?)",
    "maybe candidates": r"labels|classes|options|choices|guesses|answers?|names|votes"
    r"|annotations|tags",
    "votes": r"(.*_)?(votes|annotations|answers|responses)",
    "truth": rf"(.*_)?(truth|gold|groundtruth|gt)(_({_LABEL}|standard|id))*|true|y_true|actual"
    rf"|(.*_)?(true|correct|actual|real|good|right|gold|verified)_?({_LABEL}|y)(_id)?",
    "about truth": r"(true|truth|gold|gt)_.*",
    "label": r"label|class|target|y|(class|label)_(id|name|label|index)",
    "id": r"id|uuid|guid|uid",
    "ids": r"(.*_)?ids",
    "class names": r"classes|(class|label)_?names",
    "maybe id": r"(.*_)?(id|uuid|guid)|id_.*|row(_?(no|nr|num|number|index|id))?|index|idx"
    r"|unnamed_0|index_level_0",
    "id if unique": r"key|no|nr|img|image|file(_?(name|path))?|path|url|item|sample|name|serial"
    r"|record|.*_(no|nr|num|number|code|key)",
    "guess": r"(guess|candidate|cand|label|option|choice|class|answer|alternative)_?(\d+|_[a-e])",
    "annotator": r"(annotator|rater|worker|coder|judge|labell?er|reviewer|voter?|expert|lf|rule)"
    rf"(?!.*_{_ABOUT}$)(_.+|\d+)",
    "count": r"(.*_)?(counts?|freq|frequency)|n|weight|((n|num|number_of)_)?votes",
    "tally": r"((n|num)_)?(votes|counts?)_.*",
    "count prefix": r"votes|counts?",
    "share prefix": r"frac|fraction|share|prob|proportion|pct|percent",
    "class prefix": r"(candidates?|cand|labels?|class|partial|possible|maybe|y|is)",
    "voter": r"(.*_)?(annotator|rater|worker|coder|judge|labell?er|reviewer|voter|user|who)(_.*)?",
    "crowd member": rf"(.*_)?{_CROWD}(_?(id|name))?|assignment_worker_id|completed_by",
    "person": rf"(.*_)?{_PERSON}(_?(id|name))?|completed_by",
    "people": rf"(.*_)?{_PERSON}(s|_?(ids|names))",
    "summary": r"(.*_)?(final|consensus|majority|adjudicated|agreed|resolved|aggregated?)(_.*)?",
    "numbered annotator": rf"{_PERSON}_?(\d+|[a-z])",
    "item": r"((.*_)?(item|task|unit|subject|question|instance|example|object|hit|doc|document)"
    r"|image|img|photo|tweet|clip|file|patient|stimulus)(_?(ids?|name|no|number))?",
    "housekeeping": r"(.*_)?(time|timestamp|seconds|secs|ms|duration|date|trust|confidence|conf"
    r"|certainty|ip|comments?|notes?|feedback|status|(created|updated|started|submitted)_at)"
    r"|(lifetime|last_?\d+_?days)_approval_rate",
    "export": r"(hit|unit|classification|annotation)_?id|(answer|assignment)_.+",
    "ordinal": r"(.*_)?(first|second|third|1st|2nd|3rd|primary|secondary|best|top|alt)(_.*)?",
    "vote": r"(.*_)?(label|answer|vote|class|response|choice|annotation|category|guess)(_.*)?"
    r"|rating|diagnosis|judge?ment|verdict",
    "features": r"(.*_)?(data|x|features?|feats?|fea|inputs?|instances|embeddings?)(_.*)?|xtr.*",
    "test": r"(.*_)?[xy]?(test|testing|te|tst|ts|val|valid|holdout)(_.*)?|test.*",
    "train": r"(.*_)?[xy]?(train|training|tr|trn)(_.*)?|train.*",
    "fold": r"(.*_)?(idx|index|indices|masks?|folds?|splits?|cv)(_.*)?",
}


@lru_cache(maxsize=50_000)  # a wide file's names are asked about again and again
def plain(name: str) -> str:
    """``Input.trueLabel `` becomes ``input_true_label``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def unprefixed(name: str) -> str:
    """A column's own name, without what a labelling tool puts before it, such as ``Input.``."""
    return re.sub(r"(?i)^(input|data|meta|metadata|fields|subject_data)[.:]", "", name)


def suggests(name: str, *meanings: str) -> bool:
    matches = _pattern(meanings).fullmatch
    return bool(matches(plain(name)) or matches(plain(name.lower())))


def hinted(names: Iterable[str], *meanings: str) -> list[str]:
    return [name for name in names if suggests(name, *meanings)]


@cache
def _pattern(meanings: tuple[str, ...]) -> re.Pattern:
    return re.compile("|".join(f"(?:{PATTERNS[meaning]})" for meaning in meanings))


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", name.casefold())


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that the user means: exact, but for case and spaces, or by a glob."""
    names = list(names)
    return (
        [name for name in names if name == wanted]
        or [name for name in names if _loose(name) == _loose(wanted)]
        or [name for name in names if name.rpartition(".")[2] == wanted]
        or [name for name in names if fnmatchcase(name.casefold(), wanted.casefold())]
    )


def find(wanted: str, names: Iterable[str]) -> list[str]:
    """As ``matching``, also for a,b,c and for first..last, and an error if nothing matches."""
    names = list(names)
    if found := matching(wanted, names):
        return found
    if "," in wanted:
        return [name for part in wanted.split(",") for name in find(part.strip(), names)]
    if ".." in wanted:
        first, last = (names.index(find_one(end, names)) for end in wanted.split("..", 1))
        return names[min(first, last) : max(first, last) + 1]
    raise LaloError(f"There is no column {quote(wanted)}. Choose from {listing(names, 12)}.")


def find_one(wanted: str, names: Iterable[str]) -> str:
    found = find(wanted, names)
    if len(found) > 1:
        raise LaloError(f"{quote(wanted)} matches {listing(found)}. Name one of them exactly.")
    return found[0]


def given(options: ReadOptions, role: str, names: Collection[str]) -> list[str]:
    """Those of ``names`` that the user gave this role. Other names are no error here."""
    parts = [name for name, own in options.roles.items() if own == role]
    if wanted := getattr(options, "annotators" if role == "annotator" else role, None):
        parts += [wanted] if matching(wanted, names) else re.split(r",|\.\.", wanted)
    return [name for part in parts for name in matching(part.strip(), names)]


def separated(text: str) -> list[str]:
    """The names in a list such as ``low, mid, "high, or more"``."""
    return [name.strip() for line in csv.reader([text], skipinitialspace=True) for name in line]


def joined(names: Iterable[str]) -> str:
    """What ``separated`` reads back."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()
