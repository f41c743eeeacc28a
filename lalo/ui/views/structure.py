"""Groups of rows and the order of the classes: suggested on the Data page, and never assumed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from lalo.data.structure import MIN_ORDERED_CLASSES, likely_group, may_be_ordered
from lalo.schema.order import numbers_in
from lalo.ui.session import Session
from lalo.ui.views.files import in_hand
from lalo.ui.widgets import guarded, offer
from lalo.wording import quote

MOST_TO_ARRANGE = 50  # nobody puts more classes in order by hand


def _reading_with(session: Session, **change: Any) -> Callable[[], None]:
    def read() -> None:
        if (origin := in_hand(session)) is not None:
            session.read(replace(origin, options=replace(origin.options, **change)))

    return guarded(session, read)


def suggestions(session: Session) -> None:
    data = session.project.data
    if in_hand(session) is None:
        return
    if (column := session.remember("group", lambda: likely_group(data))) is not None:
        offer(
            f"Rows with the same {quote(column)} have the same candidates. If they come from one "
            "picture or recording, they can settle each other's labels.",
            "Use it as the group",
            _reading_with(session, group=column),
        )
    if session.remember("ordered", lambda: may_be_ordered(data)):
        offer(
            "The classes are numbers. If near misses count, as with ages or ratings, their order "
            "gives better labels.",
            "The classes are ordered",
            _reading_with(session, ordered=True),
        )


def order(session: Session) -> None:
    data = session.project.data
    numeric, names = numbers_in(data.classes) is not None, data.classes.tolist()
    if in_hand(session) is None or len(names) < MIN_ORDERED_CLASSES:
        return
    if not numeric and len(names) > MOST_TO_ARRANGE:
        return
    with st.expander(f"Order of the classes: {'in use' if data.ordered else 'none'}"):
        st.caption("For ages, grades or ratings, where a near miss is better than a far one.")
        chosen = []
        if len(names) <= MOST_TO_ARRANGE:
            chosen = st.multiselect(
                "Pick every class, from the lowest to the highest",
                names,
                names if data.ordered else None,
                key=session.key("class-order"),
            )
        with st.container(horizontal=True):
            if len(names) <= MOST_TO_ARRANGE:
                st.button(
                    "Use this order",
                    disabled=len(chosen) < len(names) or (data.ordered and chosen == names),
                    on_click=_reading_with(session, ordered=chosen),
                )
            if data.ordered:
                st.button("They have no order", on_click=_reading_with(session, ordered=False))
            elif numeric:
                st.button("Order them by number", on_click=_reading_with(session, ordered=True))
