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
COEFFICIENTS = 24  # few enough that a slightly other pitch gives nearly the same


class Spectrogram(NamedTuple):
    """``values`` is bands × frames from 0 to 1, lowest band first, evenly up to ``hertz``."""

    values: NDArray
    seconds: float
    hertz: float


def rate_of(content: bytes) -> int:
    """The sample rate, or 0 if this is no sound."""
    import soundfile

    try:
        return soundfile.info(io.BytesIO(content)).samplerate
    except (soundfile.SoundFileError, TypeError):
        return 0


def _mono(content: bytes) -> tuple[NDArray, int]:
    import soundfile

    class Stream(soundfile.SoundFile):
        """A FLAC that was written to a pipe states no length, and fails when soundfile seeks."""

        def seekable(self) -> bool:
            return False

    try:
        with Stream(io.BytesIO(content)) as file:
            rate, blocks, frames = file.samplerate, [], 0
            while len(block := file.read(BLOCK_SAMPLES // file.channels, "float32", True)):
                frames += len(block)
                if frames > MAX_SECONDS * rate or frames * file.channels > MAX_SAMPLES:
                    raise Unusable(Fault.LONG)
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


def for_playing(content: bytes, form: str = "WAV") -> bytes:
    """Every browser plays 16-bit "WAV", and "MP3", which is about a tenth of the size."""
    import soundfile

    stream = io.BytesIO()
    samples = decode(content, PLAYED_RATE).clip(-1, 1)
    soundfile.write(stream, samples, PLAYED_RATE, format=form)
    return stream.getvalue()


def cepstrum(content: bytes, lowest: float, highest: float) -> NDArray:
    """The shape of the peaks that stand out from the noise between these pitches, in Hz.

    A clip has no peaks beyond what it recorded, so its sample rate does not show.
    """
    from scipy.fft import dct

    values, _, hertz = spectrogram(content)
    if hertz <= lowest:
        return np.zeros(COEFFICIENTS)
    peaks = values[int(BANDS * lowest / hertz) :].max(axis=1)
    excess = (peaks - np.median(peaks)).clip(0)
    pitches = np.linspace(lowest, hertz, len(peaks))
    return dct(np.interp(np.linspace(lowest, highest, BANDS), pitches, excess, 0, 0))[:COEFFICIENTS]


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
