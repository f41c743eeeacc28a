"""Pretrained networks that turn a picture, a clip or a sentence into a vector.

Each can ``prepare`` one input, which raises ``Unusable``, and ``embed`` a batch of those.
Importing this module imports torch and transformers, which takes seconds.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from lalo.features.hub import JOINT, POOLING, PREPROCESSOR, Recipe, settings_in
from lalo.features.media import pictures, sound
from lalo.messages import LaloError
from lalo.options import how_to_set

USUAL_SIDE = 224
WINDOW_SECONDS = 30  # all that Whisper hears at once; a longer clip is the mean of its windows
MIN_SECONDS = 0.1  # a shorter clip is padded, since convolutions need some length
CEPSTRUM_COPIES = 8  # with fewer, the network's columns drown it, and background noise decides
MAX_TOKENS = 256  # sentence encoders are trained on no more
SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
UNUSED_WEIGHTS = ("pooler", "mask")  # only heads and training need these, so files may lack them


def load_model(folder: Path, device: str) -> Any:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    device = next(filter(present.get, present)) if device == "auto" else device
    if not present[device]:
        raise LaloError(f"torch finds no {device} device here. Leave out {how_to_set('device')}.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, loaded = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **SAFELY
    )
    # transformers fills missing weights at random.
    missing = [key for key in loaded["missing_keys"] if not any(w in key for w in UNUSED_WEIGHTS)]
    if missing:
        raise ValueError(f"its weights do not fit its config: {len(missing)} are missing")
    return model.to(device).eval()


class Pictures:
    """The whole picture is squeezed into the model's square: a crop could cut off its subject."""

    def __init__(self, folder: Path, recipe: Recipe, device: str) -> None:
        self.model, self.recipe = load_model(folder, device), recipe
        self.batch_size = 8 if self.model.device.type == "cpu" else 64
        about = settings_in(folder, PREPROCESSOR)
        size = about.get("crop_size") or about.get("size") or USUAL_SIDE
        self.side = min(size.values()) if isinstance(size, dict) else size
        self.mean, self.spread = np.float32(about["image_mean"]), np.float32(about["image_std"])

    def prepare(self, content: bytes) -> NDArray:
        picture = pictures.decode(content, self.side, self.recipe.levels, self.recipe.backgrounds)
        square = picture.resize((self.side, self.side), Image.Resampling.BICUBIC)
        scaled = (np.asarray(square, dtype=np.float32) / 255 - self.mean) / self.spread
        return scaled.transpose(2, 0, 1)

    def embed(self, batch: list[NDArray]) -> NDArray:
        with torch.inference_mode():
            pixels = torch.from_numpy(np.ascontiguousarray(batch)).to(self.model.device)
            if self.recipe.pooling == JOINT:
                return self.model.get_image_features(pixels).pooler_output.cpu().numpy()
            vision = getattr(self.model, "vision_model", self.model)
            states = vision(pixel_values=pixels).last_hidden_state.cpu().numpy()
        if states.ndim == 4:  # a convolutional network's channels, over the picture
            return states.mean(axis=(2, 3))
        return np.hstack([states[:, 0], states[:, 1:].mean(axis=1)])


class Sounds:
    """The mean of a middle layer. A speech model's last layers keep little but the words.

    It hears nothing above 8 kHz, where all of a bat's call lies, so that part gets a cepstrum.
    """

    batch_size = 1  # a window is already long enough to keep the processor busy

    def __init__(self, folder: Path, recipe: Recipe, device: str) -> None:
        model = load_model(folder, device)
        self.is_whisper = model.config.model_type == "whisper"
        self.model = model.encoder if self.is_whisper else model
        if self.is_whisper:
            self.layer = len(self.model.layers) // 2
            del self.model.layers[self.layer + 1 :]
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **SAFELY)
        self.rate, self.full_rate = self.extractor.sampling_rate, recipe.rate

    def prepare(self, content: bytes) -> tuple[NDArray, NDArray]:
        high = np.empty(0)
        if self.full_rate > self.rate:
            high = sound.cepstrum(content, self.rate / 2, self.full_rate / 2)
        return sound.decode(content, self.rate), np.tile(high, CEPSTRUM_COPIES)

    def embed(self, batch: list[tuple[NDArray, NDArray]]) -> NDArray:
        return np.array([np.hstack([self._clip(samples), high]) for samples, high in batch])

    def _clip(self, samples: NDArray) -> NDArray:
        samples = np.pad(samples, (0, max(0, int(MIN_SECONDS * self.rate) - len(samples))))
        windows = np.array_split(samples, -(-len(samples) // (WINDOW_SECONDS * self.rate)))
        return np.mean([self._window(window) for window in windows], axis=0)

    def _window(self, samples: NDArray) -> NDArray:
        inputs = self.extractor(samples, sampling_rate=self.rate, return_tensors="pt")
        with torch.inference_mode():
            inputs = inputs.to(self.model.device)
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
        if not self.is_whisper:
            return layers[len(layers) // 2][0].cpu().numpy().mean(axis=0)
        frames = layers[self.layer][0].cpu().numpy()
        # Whisper pads every clip to a full window, and the padding says nothing.
        heard = round(len(frames) * len(samples) / (WINDOW_SECONDS * self.rate))
        return frames[:heard].mean(axis=0)


class Sentences:
    def __init__(self, folder: Path, recipe: Recipe, device: str) -> None:
        self.model = load_model(folder, device)
        self.batch_size = 32 if self.model.device.type == "cpu" else 256
        self.tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
        # Without its files, a tokeniser knows only the special tokens, and every word is unknown.
        if not 0.5 < len(self.tokeniser) / self.model.config.get_text_config().vocab_size <= 1:
            raise ValueError("its tokenizer is missing, or belongs to another model")
        has_flag = settings_in(folder, POOLING).get("pooling_mode_cls_token")
        self.by_first_token = recipe.pooling == "cls" or has_flag
        self.is_joint = recipe.pooling == JOINT

    def prepare(self, content: bytes) -> str:
        return content.decode(errors="replace")

    def embed(self, batch: list[str]) -> NDArray:
        longest = min(MAX_TOKENS, self.tokeniser.model_max_length)
        padding = "max_length" if self.is_joint else "longest"  # SigLIP reads its last position
        inputs = self.tokeniser(
            batch, padding=padding, truncation=True, max_length=longest, return_tensors="pt"
        ).to(self.model.device)
        with torch.inference_mode():
            if self.is_joint:
                return self.model.get_text_features(**inputs).pooler_output.cpu().numpy()
            states = self.model(**inputs).last_hidden_state.cpu().numpy()
        if self.by_first_token:
            return states[:, 0]
        mask = inputs["attention_mask"].cpu().numpy()[:, :, None]
        return (states * mask).sum(axis=1) / mask.sum(axis=1)


NETWORKS = {"image": Pictures, "audio": Sounds, "text": Sentences}
