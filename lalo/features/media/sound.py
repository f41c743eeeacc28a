"""Any clip as one channel at a chosen sample rate."""

import io
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lalo.features.media.faults import MAX_SAMPLES, MAX_SECONDS, Fault, Unusable

BLOCK_SAMPLES = 2**20  # channels are mixed block by block, to bound the memory
MAX_RATIO_TERM = 1000  # exact for the usual rates, and keeps the filter short for odd ones
PLAYED_RATE = 44_100
BANDS, MAX_FRAMES, WINDOW, OVERLAP = 128, 600, 512, 256
RANGE_DB = 80.0  # anything fainter is drawn as silence


class Spectrogram(NamedTuple):
    """``values`` is bands × frames from 0 to 1, lowest band first, evenly up to ``hertz``."""

    values: NDArray
    seconds: float
    hertz: float


def is_sound(content: bytes) -> bool:
    import soundfile

    try:
        soundfile.info(io.BytesIO(content))
    except (soundfile.SoundFileError, TypeError):
        return False
    return True


def _mono(content: bytes) -> tuple[NDArray, int]:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            rate, blocks = file.samplerate, []
            if file.frames > MAX_SECONDS * rate or file.frames * file.channels > MAX_SAMPLES:
                raise Unusable(Fault.LONG)
            while len(block := file.read(BLOCK_SAMPLES // file.channels, "float32", True)):
                blocks.append(np.nan_to_num(block, posinf=0, neginf=0).mean(axis=1))
    except (soundfile.SoundFileError, TypeError) as error:
        raise Unusable(Fault.DAMAGED) from error
    if not blocks:
        raise Unusable(Fault.DAMAGED)
    samples = np.concatenate(blocks)
    return samples / max(1.0, np.abs(samples).max()), rate


def decode(content: bytes, rate: int) -> NDArray:
    from scipy.signal import resample_poly

    samples, own_rate = _mono(content)
    ratio = Fraction(rate, own_rate).limit_denominator(MAX_RATIO_TERM)
    if not ratio:
        raise Unusable(Fault.DAMAGED)
    return resample_poly(samples, ratio.numerator, ratio.denominator).astype(np.float32)


def for_playing(content: bytes) -> bytes:
    """16-bit WAV, which every browser plays."""
    import soundfile

    stream = io.BytesIO()
    samples = decode(content, PLAYED_RATE).clip(-1, 1)
    soundfile.write(stream, samples, PLAYED_RATE, "PCM_16", format="WAV")
    return stream.getvalue()


def spectrogram(content: bytes) -> Spectrogram:
    from scipy import signal

    samples, rate = _mono(content)
    padded = np.pad(samples, (0, max(0, WINDOW - len(samples))))
    # Each frame is the mean of its own stretch's windows, which bounds a long clip's memory.
    hop = max(OVERLAP, -(-len(padded) // MAX_FRAMES))
    parts = (padded[at : at + hop + OVERLAP] for at in range(0, len(padded) - WINDOW + 1, hop))
    spectra = (signal.spectrogram(part, rate, "hann", WINDOW, OVERLAP)[2] for part in parts)
    bands = np.column_stack([power[1:].reshape(BANDS, -1).mean(axis=1) for power in spectra])
    decibels = 10 * np.log10(bands / (bands.max() or 1) + 1e-12)
    return Spectrogram((1 + decibels / RANGE_DB).clip(0, 1), len(samples) / rate, rate / 2)
