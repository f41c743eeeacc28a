"""Pretrained networks that turn a picture, a clip or a sentence into a vector.

Importing this module imports torch and transformers, which takes seconds.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from lalo.features.hub import POOLING, PREPROCESSOR
from lalo.features.media import pictures, sound

USUAL_SIDE = 224
WINDOW_SECONDS = 30  # all that Whisper hears at once; a longer clip is the mean of its windows
MIN_SECONDS = 0.1  # a shorter clip is padded, since convolutions need some length
MAX_TOKENS = 256  # sentence encoders are trained on no more
SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


class Network(Protocol):
    batch_size: int

    def prepare(self, content: bytes) -> Any:
        """One input for ``embed``. Raises ``Unusable``."""

    def embed(self, batch: list[Any]) -> NDArray:
        """One vector for each input."""


def load_model(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, **SAFELY
    )
    return model.eval()


class Pictures:
    """The whole picture is squeezed into the model's square: a crop could cut off its subject."""

    batch_size = 8

    def __init__(self, folder: Path) -> None:
        model = load_model(folder)
        self.model = getattr(model, "vision_model", model)
        about = json.loads((folder / PREPROCESSOR).read_bytes())
        size = about.get("crop_size") or about.get("size") or USUAL_SIDE
        self.side = min(size.values()) if isinstance(size, dict) else size
        self.mean, self.spread = np.float32(about["image_mean"]), np.float32(about["image_std"])

    def prepare(self, content: bytes) -> NDArray:
        picture = pictures.decode(content, self.side)
        square = picture.resize((self.side, self.side), Image.Resampling.BICUBIC)
        scaled = (np.asarray(square, dtype=np.float32) / 255 - self.mean) / self.spread
        return scaled.transpose(2, 0, 1)

    def embed(self, batch: list[NDArray]) -> NDArray:
        with torch.inference_mode():
            pixels = torch.from_numpy(np.ascontiguousarray(batch))
            states = self.model(pixel_values=pixels).last_hidden_state.numpy()
        if states.ndim == 4:  # a convolutional network's channels, over the picture
            return states.mean(axis=(2, 3))
        return np.hstack([states[:, 0], states[:, 1:].mean(axis=1)])


class Sounds:
    """The mean of a middle layer. A speech model's last layers keep little but the words."""

    batch_size = 1  # a window is already long enough to keep the processor busy

    def __init__(self, folder: Path) -> None:
        model = load_model(folder)
        self.is_whisper = model.config.model_type == "whisper"
        self.model = model.encoder if self.is_whisper else model
        if self.is_whisper:
            self.layer = len(self.model.layers) // 2
            del self.model.layers[self.layer + 1 :]
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **SAFELY)
        self.rate = self.extractor.sampling_rate

    def prepare(self, content: bytes) -> NDArray:
        return sound.decode(content, self.rate)

    def embed(self, batch: list[NDArray]) -> NDArray:
        return np.array([self._clip(samples) for samples in batch])

    def _clip(self, samples: NDArray) -> NDArray:
        samples = np.pad(samples, (0, max(0, int(MIN_SECONDS * self.rate) - len(samples))))
        windows = np.array_split(samples, -(-len(samples) // (WINDOW_SECONDS * self.rate)))
        return np.mean([self._window(window) for window in windows], axis=0)

    def _window(self, samples: NDArray) -> NDArray:
        inputs = self.extractor(samples, sampling_rate=self.rate, return_tensors="pt")
        with torch.inference_mode():
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
        if not self.is_whisper:
            return layers[len(layers) // 2][0].numpy().mean(axis=0)
        frames = layers[self.layer][0].numpy()
        # Whisper pads every clip to a full window, and the padding says nothing.
        heard = round(len(frames) * len(samples) / (WINDOW_SECONDS * self.rate))
        return frames[:heard].mean(axis=0)


class Sentences:
    batch_size = 32

    def __init__(self, folder: Path) -> None:
        self.model = load_model(folder)
        self.tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
        pooling = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).exists() else {}
        self.by_first_token = pooling.get("pooling_mode_cls_token", False)

    def prepare(self, content: bytes) -> str:
        return content.decode(errors="replace")

    def embed(self, batch: list[str]) -> NDArray:
        longest = min(MAX_TOKENS, self.tokeniser.model_max_length)
        inputs = self.tokeniser(
            batch, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        )
        with torch.inference_mode():
            states = self.model(**inputs).last_hidden_state.numpy()
        if self.by_first_token:
            return states[:, 0]
        mask = inputs["attention_mask"].numpy()[:, :, None]
        return (states * mask).sum(axis=1) / mask.sum(axis=1)


NETWORKS: dict[str, Callable[[Path], Network]] = {
    "image": Pictures,
    "audio": Sounds,
    "text": Sentences,
}
