"""Seeing and hearing a row. None of this needs a model."""

from collections.abc import Iterable

import plotly.graph_objects as go
import streamlit as st
from numpy.typing import NDArray
from plotly.colors import sequential

from lalo.dataset import Dataset
from lalo.features.media.columns import MediaColumn
from lalo.features.media.faults import Unusable
from lalo.plots.style import styled
from lalo.ui import text
from lalo.ui.widgets import chart

ROW_SIDE, SMALL_SIDE = 200, 80  # in pixels on the page; the buttons must stay above the fold
SHARPER = 2  # pictures are sent this much larger than shown, for dense screens
MOST_PICTURES, MOST_CLIPS = 10, 3  # among a row's neighbours; clips are much heavier
SPECTROGRAM_HEIGHT = 150
# Streamlit takes Magma's #000004 for a placeholder of its theme, and would draw silence pink.
MAGMA = ["rgb(0, 0, 4)", *sequential.Magma[1:]]


def columns_of(data: Dataset, kind: str | None = None) -> list[MediaColumn]:
    found = () if data.media is None else data.media.columns
    return [column for column in found if kind in (None, column.kind)]


def has_pictures(data: Dataset) -> bool:
    return data.images is not None or bool(columns_of(data, "image"))


def _enlarged(image: NDArray, side: int) -> NDArray:
    factor = max(1, side // image.shape[0])
    return image.repeat(factor, axis=0).repeat(factor, axis=1)


def picture(
    data: Dataset, row: int, side: int, caption: str = "", column: MediaColumn | None = None
) -> bool:
    """Show the row's picture from ``column``, or else its first. False if it has none."""
    shown = text.escape(caption) or None
    if column is None and data.images is not None:
        st.image(_enlarged(data.images[row], side), shown, output_format="PNG")
        return True
    try:
        content = (column or columns_of(data, "image")[0]).thumbnail(row, SHARPER * side)
    except Unusable as error:
        st.caption(text.escape(f"No picture. {error}"), width=side)
        return False
    st.image(content, shown, width=side)
    return True


def _clip(column: MediaColumn, row: int, with_spectrogram: bool) -> None:
    try:
        st.audio(column.audio(row), format="audio/wav")
        sound = column.spectrogram(row) if with_spectrogram else None
    except Unusable as error:
        st.caption(text.escape(f"No sound. {error}"))
        return
    if sound is not None:
        bands, frames = sound.values.shape
        heat = go.Heatmap(
            z=sound.values,
            dx=sound.seconds / frames,
            dy=sound.hertz / bands / 1000,
            colorscale=MAGMA,
            showscale=False,
            hoverinfo="skip",
        )
        figure = styled(go.Figure(heat), SPECTROGRAM_HEIGHT, "Seconds", "kHz")
        chart(figure.update_layout(margin={"t": 0}), f"spectrogram-{column.name}")


def of_row(data: Dataset, row: int) -> None:
    if has_pictures(data):
        with st.container(horizontal=True):
            if data.images is not None:
                picture(data, row, ROW_SIDE * 3 // 4)
            for column in columns_of(data, "image"):
                picture(data, row, ROW_SIDE, column=column)
    for column in columns_of(data, "audio"):
        _clip(column, row, with_spectrogram=True)


def glimpse(data: Dataset, row: int) -> None:
    """The row's first picture or clip, small enough to stand beside a heading."""
    if has_pictures(data):
        picture(data, row, SMALL_SIDE)
    elif clips := columns_of(data, "audio"):
        _clip(clips[0], row, with_spectrogram=False)


def of_several(data: Dataset, rows: Iterable[int], captions: Iterable[str]) -> None:
    pairs = list(zip(rows, captions, strict=True))
    if has_pictures(data):
        with st.container(horizontal=True, gap="xsmall"):
            for row, caption in pairs[:MOST_PICTURES]:
                picture(data, row, SMALL_SIDE, caption)
    for column in columns_of(data, "audio")[:1]:
        for row, caption in pairs[:MOST_CLIPS]:
            name, player = st.columns([1, 3], vertical_alignment="center")
            name.text(caption)
            with player:
                _clip(column, row, with_spectrogram=False)
