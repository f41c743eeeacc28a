import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from lalo.features.media import pictures, sound
from lalo.features.media.faults import Fault, Unusable


def saved(picture, form, **options):
    stream = io.BytesIO()
    picture.save(stream, form, **options)
    return stream.getvalue()


def tone(rate, channels=1, seconds=0.5, form="WAV"):
    wave = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(int(rate * seconds)) / rate)
    stream = io.BytesIO()
    soundfile.write(stream, np.tile(wave[:, None], channels), rate, format=form)
    return stream.getvalue()


def test_exif_rotation():
    picture, exif = Image.new("RGB", (40, 20)), Image.Exif()
    picture.paste("white", (0, 0, 20, 20))
    exif[0x0112] = 6
    shown = Image.open(io.BytesIO(pictures.for_display(saved(picture, "JPEG", exif=exif), 64)))
    assert shown.size == (20, 40) and shown.getpixel((10, 5))[0] > 240


@pytest.mark.parametrize(
    ("picture", "form", "expected"),
    [
        (Image.new("L", (8, 8), 90), "PNG", (90, 90, 90)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.fromarray(np.array([[1000, 4000]], dtype=np.uint16)), "PNG", (64, 64, 64)),
    ],
)
def test_every_mode_becomes_rgb(picture, form, expected):
    assert pictures.decode(saved(picture, form), 8).getpixel((0, 0)) == pytest.approx(
        expected, abs=2
    )


@pytest.mark.parametrize(
    ("rate", "channels", "form"), [(8000, 1, "WAV"), (44100, 2, "OGG"), (96001, 6, "WAV")]
)
def test_any_rate_and_channels_keep_the_pitch(rate, channels, form):
    content = tone(rate, channels, form=form)
    samples = sound.decode(content, 16000)
    assert np.abs(np.fft.rfft(samples)).argmax() * 2 == pytest.approx(1000, abs=4)
    values, seconds, hertz = sound.spectrogram(content)
    band = hertz / len(values)
    assert (values.mean(axis=1).argmax() + 0.5) * band == pytest.approx(1000, abs=band)
    played = soundfile.info(io.BytesIO(sound.for_playing(content)))
    assert played.duration == pytest.approx(seconds, abs=0.01)


@pytest.mark.parametrize("inks", [[255], [0], [128], [0, 255]])
def test_no_ink_vanishes_on_transparency(inks):
    picture = Image.new("LA", (16, 16))
    for at, ink in enumerate(inks):
        picture.paste((ink, 255), (4 * at, 0, 4 * at + 4, 4))
    shown = pictures.decode(saved(picture, "PNG"), 16).convert("L")
    for at in range(len(inks)):
        assert abs(shown.getpixel((4 * at, 0)) - shown.getpixel((15, 15))) > 100


def test_a_flac_need_not_state_its_length():
    content = bytearray(tone(8000, seconds=3, form="FLAC"))
    content[21:26] = bytes([content[21] & 0xF0, 0, 0, 0, 0])  # the 36 bits of the frame count
    assert len(sound.decode(bytes(content), 8000)) == 24_000


def test_limits_and_damage():
    whole = saved(Image.effect_noise((64, 64), 50), "PNG")
    for decode, content, fault in (
        (pictures.decode, saved(Image.new("1", (9000, 8000)), "PNG"), Fault.PIXELS),
        (pictures.decode, whole[:500], Fault.DAMAGED),
        (sound.decode, tone(100, seconds=601), Fault.LONG),
        (sound.decode, tone(8000, seconds=0), Fault.DAMAGED),
        (sound.decode, whole, Fault.DAMAGED),
    ):
        with pytest.raises(Unusable) as caught:
            decode(content, 224)
        assert caught.value.fault is fault


@pytest.mark.parametrize("seconds", [0.01, 1, 40])
def test_a_spectrogram_shows_when_the_sound_begins(seconds):
    wave = np.sin(np.arange(int(8000 * seconds)))
    wave[: len(wave) // 2] = 0
    stream = io.BytesIO()
    soundfile.write(stream, wave / 2, 8000, format="WAV")
    loudest = sound.spectrogram(stream.getvalue()).values.max(axis=0)
    assert 1 <= len(loudest) <= 600 and loudest[-1] > 0.95
    assert not loudest[: int(0.45 * len(loudest))].any()
