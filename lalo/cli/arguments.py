"""The command line's arguments."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from lalo import __version__
from lalo.options import COLUMNS, MEDIA, OPTIONS, READING, VOTES
from lalo.settings import SETTINGS

# Help must print on any terminal.
PLAIN_SYMBOLS = str.maketrans(
    {"λ": "lambda", "μ": "mu", "κ": "kappa", "η": "eta", "×": "x", "√": "the root of the "}
)

EXAMPLES = """examples:
  lalo app                                   open the dashboard
  lalo run photos.csv -o labels.csv          one label for each row
  lalo run export.json                       one label for each item that a crowd answered
  lalo run songs.csv --votes answers.csv     candidates from crowd answers
  lalo run photos.csv --project work.lalo    keep the model, then:
  lalo predict work.lalo new-photos.csv      label new rows
  lalo add work.lalo week2.csv               let the project grow
  lalo compare lost.mat                      LALO against five other methods"""


TABLE = ".csv, .parquet or .xlsx; default: CSV on standard output"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"lalo: error: {message}. See `{self.prog} --help`.\n")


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
        return {
            name.strip(): kinds[name.strip()](value) for name, value in map(_pair, text.split(","))
        }
    except (KeyError, ValueError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError("write it like p=1,r=2 or r=1,eps=0.7,seed=3") from None


def _add_reading(parser: argparse.ArgumentParser, fitting: bool = True) -> None:
    groups = {title: parser.add_argument_group(title) for title in (COLUMNS, MEDIA, VOTES, READING)}
    groups[VOTES].add_argument("--votes", metavar="FILE", type=Path, help="A file of answers.")
    for option in OPTIONS.values():
        how: dict[str, Any] = {"metavar": option.metavar, "help": option.help}
        if option.type is bool:
            how = {"action": "store_true", "help": option.help}
        elif option.type is dict:
            about = " ".join([option.help, ", ".join(option.choices), "(repeatable)"])
            how |= {"type": _pair, "action": "append", "help": about}
        else:
            how |= {"type": option.type, "choices": option.choices or None}
        if fitting or option.for_batches:
            groups[option.section].add_argument(option.flag, dest=option.name, **how)
    if fitting:
        add = groups[COLUMNS].add_argument
        add("--order", metavar="LIST", help="The classes from lowest to highest: low,mid,high.")
        about = (
            "Make candidates from true labels: a share p of rows get r false ones. Also eps, seed."
        )
        add("--generate", metavar="p=1,r=2", type=_noise, help=about)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("settings (the preset's unless given)").add_argument
    add("--preset", choices=["recommended", "paper"], help="default: recommended")
    add("--tune", action="store_true", help="search for better settings, without true labels")
    add(
        "--leave-out",
        dest="left_out",
        metavar="NAME",
        action="append",
        help="ignore this annotator's votes; repeatable",
    )
    for setting in SETTINGS:
        about = f"{setting.label}. {setting.about}".translate(PLAIN_SYMBOLS)
        if setting.kind is bool:
            add(setting.flag, action=argparse.BooleanOptionalAction, help=about)
        elif setting.kind is str:
            add(setting.flag, choices=setting.words, help=about)
        else:
            metavar = "|".join(["N" if setting.kind is int else "X", *setting.words])
            add(
                setting.flag,
                type=_number_or(setting.kind, *setting.words),
                metavar=metavar,
                help=about,
            )


def _add_workers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("parallel work").add_argument
    add("--jobs", type=int, metavar="N", help="local processes")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler to use instead, such as tcp://127.0.0.1:8786",
    )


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

    def command(
        name: str, summary: str, *files: tuple[str, str], about_output: str = TABLE
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            allow_abbrev=False,
        )
        for file, about in files:
            sub.add_argument(file, type=Path, metavar=file.upper(), help=about)
        if files:
            sub.add_argument("-o", "--output", type=Path, metavar="FILE", help=about_output)
            sub.add_argument(
                "-q", "--quiet", action="store_true", help="print only warnings and errors"
            )
            sub.add_argument(
                "--force", action="store_true", help="overwrite files even if work in them is lost"
            )
        return sub

    data = ("file", "CSV, TSV, xlsx, Parquet, JSON Lines, ARFF, npz, .mat, zip, or a .lalo project")
    app = command("app", "open the dashboard")
    app.add_argument("file", nargs="?", type=Path, metavar="FILE", help="data or a project to open")
    app.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free one")
    app.add_argument(
        "--host", metavar="ADDRESS", help="listen here and not on 127.0.0.1; there is no login"
    )
    app.add_argument("--no-browser", action="store_true", help="do not open a browser")

    run = command("run", "give each row one label", data)
    _add_reading(run)
    _add_settings(run)
    add = run.add_argument_group("review").add_argument
    add(
        "--decisions",
        type=Path,
        metavar="FILE",
        action="append",
        default=[],
        help="checked labels, with the columns id and label, or a tool's export; repeatable",
    )
    add(
        "--reviewer",
        metavar="NAME",
        action="append",
        default=[],
        help="who made the decisions that name nobody: once, or once for each file; without "
        "decisions, whom the queue is for",
    )
    add(
        "--queue",
        type=Path,
        metavar="FILE",
        help="write the rows to check, most useful first, to fill in",
    )
    add("--split", metavar="NAMES", help="deal the queue into one file each for ann,bo")
    add(
        "--project",
        type=Path,
        metavar="FILE.lalo",
        help="write the data, settings, model and decisions",
    )
    add("--with-media", action="store_true", help="put the pictures and clips inside the project")
    add = run.add_argument_group("output").add_argument
    add(
        "--format",
        choices=["label-studio"],
        help="write the rows and the queue as .json tasks, with their configuration as .xml",
    )
    add("--distributions", action="store_true", help="add one column per class")
    add("--keep-columns", action="store_true", help="add the input's other columns")
    add(
        "--details",
        action="store_true",
        help="add ties, the model's outside preference, majority vote, and who decided when",
    )
    add(
        "--min-confidence",
        type=float,
        default=0.0,
        metavar="X",
        help="leave labels below this blank",
    )
    add(
        "--history",
        type=Path,
        metavar="FILE",
        help="write each iteration's change and objective, and whether decisions were in force",
    )
    _add_workers(run)

    predict = command(
        "predict",
        "label new rows with a project's model",
        ("project", "a .lalo file"),
        ("file", "rows with the same feature columns"),
    )
    _add_reading(predict, fitting=False)

    adding = command(
        "add",
        "add new rows or votes to a project, and refit it",
        ("project", "a .lalo file, which is updated in place"),
        ("file", "new rows, more answers, or a tool's whole export again"),
        about_output="also write all labels, as .csv, .parquet or .xlsx",
    )
    add = adding.add_argument
    add("--dry-run", action="store_true", help="only show what would be added or changed")
    add("--changes", type=Path, metavar="FILE", help="write the old rows whose label changed")
    add("--order", metavar="LIST", help="all ordered classes, if the file brings new names")
    _add_reading(adding, fitting=False)

    compare = command(
        "compare",
        "compare LALO with other methods, by the paper's protocol",
        data,
        about_output="default: standard output",
    )
    add = compare.add_argument_group("protocol").add_argument
    add(
        "--methods",
        metavar="LIST",
        help="some of lalo, recommended, plknn, clpl, ipal, plsvm, lsbcmm; with votes also"
        " majority, dawidskene",
    )
    add("--repeats", type=int, default=10, metavar="N", help="random 50/50 splits (default: 10)")
    add("--own-splits", action="store_true", help="use the file's own splits")
    add(
        "--within",
        type=_numbers,
        metavar="LIST",
        help="for ordered classes, the errors that still count as right (default: 3,5)",
    )
    add(
        "--study",
        action="append",
        choices=["table", "eps", "p1", "p2", "p3", "k", "lam", "mu"],
        help="the data as given (default), generated candidates against eps or p with r = 1, 2, "
        "3, or sensitivity; repeatable",
    )
    add("--group-rule", choices=["cover", "distinct", "both"], help="as for run; default: cover")
    add("--max-rows", type=int, metavar="N", help="use a seeded sample of the rows")
    add(
        "--format",
        choices=["markdown", "csv", "latex"],
        help="default: by the output's extension, else markdown",
    )
    add(
        "--checkpoint",
        type=Path,
        metavar="FILE",
        help="keep finished fits here, and resume from them",
    )
    _add_workers(compare)
    _add_reading(compare)
    return parser
