"""The command line's arguments."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from lalo import __version__
from lalo.options import COLUMNS, OPTIONS, VOTES, ReadOptions
from lalo.settings import PRESETS, SETTINGS

# Help must print on any terminal.
PLAIN_SYMBOLS = str.maketrans(
    {"λ": "lambda", "μ": "mu", "κ": "kappa", "η": "eta", "×": "x", "√": "the root of the "}
)
TYPES = {"FILE": Path, "FILE.lalo": Path, "N": int, "X": float}  # by a value's name in the help
DATA = "CSV, TSV, xlsx, Parquet, JSON Lines, ARFF, npz, .mat, zip, or a .lalo project"
TABLE = ".csv, .parquet or .xlsx; default: CSV on standard output"
EXAMPLES = """examples:
  lalo app                                   open the dashboard
  lalo run photos.csv -o labels.csv          one label for each row
  lalo run export.json                       one label for each item that a crowd answered
  lalo run ann.csv bo.csv cy.csv             a file for each annotator
  lalo run songs.csv --votes answers.csv     candidates from crowd answers
  lalo run photos.csv --project work.lalo    keep the model, then:
  lalo predict work.lalo new-photos.csv      label new rows
  lalo add work.lalo week2.csv               let the project grow
  lalo report work.lalo -o report.html       a page to hand on
  lalo compare lost.mat                      LALO against six other methods"""
RUN_EXAMPLES = """examples:
  lalo run photos.csv -o labels.csv
  lalo run songs.csv --votes answers.csv --project songs.lalo --queue check.xlsx
  lalo run songs.lalo --decisions check.xlsx --project songs.lalo -o labels.csv

--help-all shows the other options: for reading, media, votes, the method and the output."""
COMMON = (
    *("file", "more", "output", "candidates", "id", "truth", "votes", "ask", "classes"),
    *("preset", "queue", "decisions", "project", "model"),
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lalo: error: {message}. See `{self.prog} --help`.\n")


class Help(argparse.Action):
    """For a command that has too many options to show them all unasked."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        for action in parser._actions if flag != "--help-all" else ():  # noqa: SLF001
            action.help = action.help if action.dest in COMMON else argparse.SUPPRESS
        parser.print_help()
        parser.exit()


class Once(argparse.Action):
    """Stores a value, and notes a flag that came before with another, which would be dropped."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        if self.nargs == 0:  # a switch and its --no- form
            value = flag == self.option_strings[0]
        first = vars(args).setdefault("first_values", {})
        if first.setdefault(self.dest, str(value)) != str(value):
            args.repeated = self.option_strings[0]
        setattr(args, self.dest, value)


def _flag(group: Any, usage: str, help: str, repeatable: bool = False, **how: Any) -> None:
    """Declare a flag as the help shows it, such as "--queue FILE". Without a value, a switch."""
    flag, _, value = usage.partition(" ")
    if not value and "choices" not in how:
        group.add_argument(flag, action="store_true", help=help)
        return
    if repeatable:
        how |= {"action": "append", "default": []}
        help += " (repeatable)"
    how = {"action": Once, "type": TYPES.get(value), "metavar": value or None} | how
    group.add_argument(flag, help=help, **how)


def _yes_or_no(group: Any, flag: str, help: str) -> None:
    group.add_argument(flag, flag.replace("--", "--no-"), action=Once, nargs=0, help=help)


def _section(parser: Parser, title: str) -> Callable[..., None]:
    return partial(_flag, parser.add_argument_group(title))


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.rpartition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"write COLUMN=VALUE, not {text!r}")
    return name, value


def _number_or(kind: type, *words: str) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        return text if text in words else kind(text)

    return number


def _numbers(text: str) -> list[float]:
    try:
        return [abs(float(part)) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError("write numbers with commas between, like 1,2") from None


def _noise(text: str) -> dict[str, float]:
    kinds = {"p": float, "r": int, "eps": float, "seed": int}
    try:
        pairs = map(_pair, text.replace(" ", "").split(","))
        return {name: kinds[name](value) for name, value in pairs}
    except (KeyError, ValueError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError("write it like p=1,r=2 or r=1,eps=0.7,seed=3") from None


def _add_reading(parser: Parser, fitting: bool = True) -> None:
    options = [option for option in OPTIONS.values() if fitting or option.for_batches]
    sections = dict.fromkeys(option.section for option in options)
    groups = {title: parser.add_argument_group(title) for title in sections}
    _flag(groups[VOTES], "--votes FILE", "A file or a folder of answers.", repeatable=True)
    for option in options:
        group, usage = groups[option.section], f"{option.flag} {option.metavar or ''}"
        if option.type is dict:
            about = f"{option.help} {', '.join(option.choices)}"
            _flag(group, usage, about, repeatable=True, type=_pair, dest=option.name)
        elif option.type is not bool:
            _flag(group, usage, option.help, type=option.type, choices=option.choices or None)
        elif getattr(ReadOptions, option.name) is None:  # it is detected, either way
            _yes_or_no(group, option.flag, option.help)
        else:
            _flag(group, usage, option.help)
    if fitting:
        _flag(groups[COLUMNS], "--order LIST", "The classes from lowest to highest: low,mid,high.")
        about = "Make candidates from true labels: a share p of rows get r false ones."
        _flag(groups[COLUMNS], "--generate p=1,r=2", f"{about} Also eps, seed.", type=_noise)


def _add_settings(parser: Parser) -> None:
    group = parser.add_argument_group("settings (the preset's unless given)")
    add = partial(_flag, group)
    add("--preset", "default: recommended", choices=list(PRESETS))
    add("--tune", "search for better settings, without true labels")
    add("--jobs N", "local processes for that search")
    add("--leave-out NAME", "ignore this annotator's votes", repeatable=True, dest="left_out")
    for setting in SETTINGS:
        about = f"{setting.label}. {setting.about}".translate(PLAIN_SYMBOLS)
        if setting.kind is bool:
            _yes_or_no(group, setting.flag, about)
        elif setting.kind is str:
            add(setting.flag, about, choices=setting.words)
        else:
            value = "|".join(["N" if setting.kind is int else "X", *setting.words])
            add(f"{setting.flag} {value}", about, type=_number_or(setting.kind, *setting.words))


def _add_files(parser: Parser, output: str, **inputs: str) -> None:
    for name, about in inputs.items():
        parser.add_argument(name, type=Path, metavar=name.upper(), help=about)
    parser.add_argument("-o", "--output", action=Once, type=Path, metavar="FILE", help=output)
    parser.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")
    _flag(parser, "--force", "overwrite files even if work in them is lost")


def _app(parser: Parser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="data or a project")
    _flag(parser, "--port N", "default: 8501, or the next free one")
    _flag(parser, "--host ADDRESS", "listen here and not on 127.0.0.1; there is no login")
    _flag(parser, "--no-browser", "do not open a browser")


def _run(parser: Parser) -> None:
    parser.add_argument("-h", "--help", "--help-all", action=Help, nargs=0, help="show this help")
    parser.epilog, parser.formatter_class = RUN_EXAMPLES, argparse.RawDescriptionHelpFormatter
    _add_files(parser, TABLE, file=DATA)
    parser.add_argument("more", nargs="*", type=Path, metavar="FILE", help="further answers")
    _add_reading(parser)
    _add_settings(parser)
    add = _section(parser, "review")
    about = "checked labels, with the columns id and label, or a tool's export"
    add("--decisions FILE", about, repeatable=True)
    about = "who made the decisions that name nobody: once, or once for each file"
    add("--reviewer NAME", f"{about}; without decisions, whom the queue is for", repeatable=True)
    add("--queue FILE", "write the rows to check, most useful first, to fill in")
    add("--split NAMES", "deal the queue into one file each for ann,bo")
    add("--project FILE.lalo", "write the data, settings, model and decisions")
    add("--model FILE.lalo", "write the model without the data, for lalo predict")
    add("--with-media", "put the pictures and clips inside the project")
    add = _section(parser, "output")
    about = "write the rows and the queue as .json tasks, with their configuration as .xml"
    add("--format", about, choices=["label-studio"])
    add("--distributions", "add one column per class")
    add("--keep-columns", "add the input's other columns")
    about = "add ties, the model's outside preference, majority vote, and who decided when"
    add("--details", about)
    add("--min-confidence X", "below this, leave a label blank, or give its sure ancestor")
    about = "write each iteration's change and objective, and whether decisions were in force"
    add("--history FILE", about)
    add("--annotator-table FILE", "write each annotator's figures")


def _report(parser: Parser) -> None:
    _add_files(parser, "an .html file; default: standard output", file=DATA)
    _flag(parser, "--with-rows", "also show the 100 rows that are most worth checking")
    _add_reading(parser)


def _predict(parser: Parser) -> None:
    _add_files(parser, TABLE, project="a project or a model", file="rows with the same features")
    _add_reading(parser, fitting=False)


def _add(parser: Parser) -> None:
    _add_files(
        parser,
        "also write all labels, as .csv, .parquet or .xlsx",
        project="a .lalo file, which is updated in place",
        file="new rows, more answers, or a tool's whole export again",
    )
    _flag(parser, "--dry-run", "only show what would be added or changed")
    _flag(parser, "--changes FILE", "write the old rows whose label changed")
    _flag(parser, "--order LIST", "all ordered classes, if the file brings new names")
    _add_reading(parser, fitting=False)


def _compare(parser: Parser) -> None:
    _add_files(parser, "default: standard output", file=DATA)
    add = _section(parser, "protocol")
    about = "some of paper, recommended, plknn, clpl, ipal, plsvm, lsbcmm, proden, module:Class"
    add("--methods LIST", f"{about}; with votes also majority, dawidskene")
    add("--repeats N", "random splits (default: 10)", default=10)
    add("--test-size X", "the share of rows that each holds out (default: 0.5)", default=0.5)
    add("--leave-out NAME", "ignore this annotator's votes", repeatable=True, dest="left_out")
    add("--own-splits", "use the file's own splits")
    about = "for ordered classes, the errors that still count as right (default: 3,5)"
    add("--within LIST", about, type=_numbers)
    add(
        "--study",
        "the data as given (default), generated candidates against eps or p with r = 1, 2, 3, or "
        "sensitivity",
        repeatable=True,
        choices=["table", "eps", "p1", "p2", "p3", "k", "lam", "mu"],
    )
    add("--group-rule", "as for run; default: cover", choices=["cover", "distinct", "both"])
    add("--max-rows N", "use a seeded sample of the rows")
    about = "default: by the output's extension, else markdown"
    add("--format", about, choices=["markdown", "csv", "latex"])
    add("--checkpoint FILE", "keep finished fits here, and resume from them")
    add("--jobs N", "local processes (default: one for each core)")
    _add_reading(parser)


COMMANDS = {
    "app": ("Open the dashboard.", _app),
    "run": ("Give each row one label.", _run),
    "report": ("Write one HTML page on the labels and how good they are.", _report),
    "predict": ("Label new rows with a project's model.", _predict),
    "add": ("Add new rows or votes to a project, and refit it.", _add),
    "compare": ("Compare LALO with other methods, by the paper's protocol.", _compare),
}


def build_parser() -> Parser:
    parser = Parser(
        prog="lalo",
        description="Clean labels from rows that each have several candidates.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"lalo {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, declare) in COMMANDS.items():
        how: dict = {"help": summary, "description": summary, "add_help": name != "run"}
        declare(commands.add_parser(name, allow_abbrev=False, **how))
    return parser
