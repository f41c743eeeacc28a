"""Where a pretrained model's files are, and fetching them. This imports no torch."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lalo.messages import LaloError, listing, quote
from lalo.progress import Callback, report

JOINT = "joint"  # the pooling by which an image–text model puts both kinds into one space
DEFAULTS = {
    "image": "facebook/dinov2-small",
    "audio": "openai/whisper-tiny",
    "text": "sentence-transformers/all-MiniLM-L6-v2",
    JOINT: "google/siglip-base-patch16-224",
}
DEFAULT_MODEL = "default"
# Known in advance, so that nothing is contacted before the user has heard of it.
MEGABYTES = {
    DEFAULTS["image"]: 88,
    DEFAULTS["audio"]: 151,
    DEFAULTS["text"]: 92,
    DEFAULTS[JOINT]: 816,
}
WEIGHTS, CONFIG, PREPROCESSOR = "model.safetensors", "config.json", "preprocessor_config.json"
# Settings and vocabularies. No code and no pickle is ever fetched.
TOKENISER = ("tokenizer*", "vocab.*", "merges.txt", "special_tokens_map.json", "*.model")
POOLING, MODULES = "1_Pooling/config.json", "modules.json"  # of sentence-transformers
POOLING_FLAG = re.compile(r"pooling_mode_(.+?)(_tokens?)?")
FOLLOWED_MODULES = ("Transformer", "Pooling", "Normalize")
HOW_TO_INSTALL = 'install the extra “media”: run pip install ".[media]" in LALO\'s folder'

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the hub's client is imported


def has_extra() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers", "huggingface_hub"))


def model_name(given: str, kind: str) -> str:
    if given in (DEFAULT_MODEL, ""):
        return DEFAULTS[kind]
    folder = Path(given).expanduser()
    return str(folder.resolve()) if folder.is_dir() else given


def settings_in(folder: Path, name: str) -> Any:
    try:
        return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}
    except (OSError, ValueError) as error:
        raise LaloError(f"{quote(folder / name)} cannot be read. Fetch the model again.") from error


@dataclass(frozen=True)
class Recipe:
    """All that decides a pretrained model's vectors, beside the model and a row's own content.

    It is stored, so that later rows are encoded like the first. Each default is the way of the
    projects that do not store that field.
    """

    backgrounds: Sequence[int] = (255,)  # behind transparent pictures
    levels: Sequence[float] | None = None  # black and white in 16-bit pictures
    rate: int = 0  # the clips' highest sample rate
    pooling: str | None = None  # of a text's tokens, or JOINT


@dataclass(frozen=True)
class Model:
    """A hub name or a local folder, for one ``kind`` of input. ``version`` pins its files."""

    name: str
    kind: str
    version: str | None = None

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_dir()

    def folder(self) -> Path | None:
        """Its files, if they are on this machine."""
        from huggingface_hub import try_to_load_from_cache

        if self.is_local:
            if not any(Path(self.name).glob("*.safetensors")):
                raise self._no_weights()
            return Path(self.name)
        if "/" in self.name and Path(self.name).parent.is_dir():  # a path must not reach the hub
            raise LaloError(f"There is no folder {quote(self.name)}. Check the encoder's path.")
        try:
            weights = try_to_load_from_cache(self.name, WEIGHTS, revision=self.version)
        except ValueError as error:
            raise self._unavailable() from error
        if not isinstance(weights, str):
            return None
        folder = Path(weights).parent
        needed = (CONFIG, "tokenizer_config.json" if self.kind == "text" else PREPROCESSOR)
        return folder if all((folder / name).exists() for name in needed) else None

    def version_in(self, folder: Path) -> str:
        """The hub's commit, or a digest of a local folder's files."""
        if not self.is_local:
            return folder.name
        digest = hashlib.sha256()
        for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*.json")]):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        if self.version not in (None, digest.hexdigest()):
            raise LaloError(
                f"The model in {quote(self.name)} has changed since the project's rows were "
                "encoded. Put the earlier one back, or read the data again."
            )
        return digest.hexdigest()

    def pooling_in(self, folder: Path) -> str:
        """How a text model makes one vector of its tokens. sentence-transformers has two forms."""
        about = settings_in(folder, POOLING)
        flags = [flag[1] for key in about if about[key] and (flag := POOLING_FLAG.fullmatch(key))]
        modes = about.get("pooling_mode") or flags or "mean"
        steps = [modes] if isinstance(modes, str) else list(modes)
        modules = [module["type"].split(".")[-1] for module in settings_in(folder, MODULES)]
        steps += [name for name in modules if name not in FOLLOWED_MODULES]
        if steps not in (["mean"], ["cls"]):
            raise LaloError(
                f"The model {quote(self.name)} makes its vector by {listing(steps)}. Choose one "
                "that takes only the mean of the tokens, or the first token."
            )
        return steps[0]

    def download(self, callback: Callback | None) -> Path:
        from huggingface_hub import snapshot_download

        settings = [CONFIG, PREPROCESSOR, POOLING, MODULES, *TOKENISER]
        # The weights come last, so that an interrupted download is not taken for a whole one.
        for done, patterns in enumerate((settings, [WEIGHTS])):
            report(callback, f"Downloading {self.name}", done, 2)
            try:
                path = snapshot_download(self.name, revision=self.version, allow_patterns=patterns)
            except Exception as error:
                raise self._unavailable() from error
        if not Path(path, WEIGHTS).exists():
            raise self._no_weights()
        return Path(path)

    def _no_weights(self) -> LaloError:
        return LaloError(
            f"The model {quote(self.name)} has no {WEIGHTS}. Other formats can run code, and are "
            "never opened. Choose another model."
        )

    def _unavailable(self) -> LaloError:
        return LaloError(
            f"The model {quote(self.name)} is no folder here, and its {WEIGHTS} could not be "
            "fetched from huggingface.co. Check the name and the connection, or give a folder "
            "that holds the model (--encoder COLUMN=FOLDER)."
        )
