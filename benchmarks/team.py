"""Ten reviewers on one project, while the server is killed twice.

Each reviewer is a client of the real dashboard. It speaks the browser's protocol, the page's timers
included, but draws nothing: ten browsers would take both cores from the server.
"""

import argparse
import asyncio
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from common import ROOT, labelled, show
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

import lalo
from lalo.data.generate import Noise, with_generated
from lalo.project import invitations
from lalo.project.autosave import Store

sys.path.insert(0, str(ROOT))
from tests.browser.driver import Server

THINKING = (1.0, 3.0)  # seconds for a row, which is about as fast as a person can go
SAVED = re.compile(r"Saved: row (\S+) is")


@dataclass
class Tally:
    wanted: int
    waits: list[float] = field(default_factory=list)
    acknowledged: list[tuple[str, str]] = field(default_factory=list)  # the reviewer and the row
    sent: set[tuple[str, str]] = field(default_factory=set)

    @property
    def is_done(self) -> bool:
        return len(self.acknowledged) >= self.wanted


class Page:
    """What one tab shows: the row, its first button, and the last decision that was saved."""

    def __init__(self, socket: ClientConnection, token: str) -> None:
        self.socket, self.token = socket, token
        self.row = self.button = self.saved = self.fragment = ""
        self.is_running, self.interval = False, 1.0
        self.changed = asyncio.Condition()

    async def run(self, press: str = "", fragment: str = "") -> None:
        message = BackMsg()
        state = message.rerun_script
        state.query_string, state.page_name = f"invite={self.token}", "review"
        state.fragment_id, state.is_auto_rerun = fragment, bool(fragment)
        if press:
            state.widget_states.widgets.add(id=press, trigger_value=True)
        await self.socket.send(message.SerializeToString())

    async def listen(self) -> None:
        async for content in self.socket:
            message = ForwardMsg.FromString(content)
            element = message.delta.new_element
            words = (element.heading.body or element.markdown.body).replace("\\", "")
            if words.startswith("Row "):
                self.row, self.button = words.removeprefix("Row "), ""
            elif saved := SAVED.match(words):
                self.saved = saved[1]
            elif element.button.shortcut == "1":
                self.button = element.button.id
            elif message.HasField("auto_rerun"):
                timer = message.auto_rerun
                self.fragment, self.interval = timer.fragment_id, timer.interval
            async with self.changed:
                self.changed.notify_all()
        raise ConnectionError

    async def keep_timer(self) -> None:
        while True:
            await asyncio.sleep(self.interval)
            if self.fragment:
                await self.run(fragment=self.fragment)

    async def decide(self, name: str, tally: Tally) -> None:
        async with self.changed:
            await self.changed.wait_for(lambda: self.button)
        await asyncio.sleep(random.uniform(*THINKING))
        row, began = self.row, time.perf_counter()
        tally.sent.add((name, row))
        await self.run(press=self.button)
        async with self.changed:
            await self.changed.wait_for(lambda: self.saved == row and self.row != row)
        tally.waits.append(time.perf_counter() - began)
        tally.acknowledged.append((name, row))


async def review(url: str, name: str, token: str, tally: Tally) -> None:
    stream = url.replace("http", "ws") + "/_stcore/stream"
    while not tally.is_done:
        with suppress(OSError, WebSocketException, ExceptionGroup):
            opening = connect(stream, max_size=None, proxy=None)
            async with opening as socket, asyncio.TaskGroup() as group:
                page = Page(socket, token)
                tasks = group.create_task(page.listen()), group.create_task(page.keep_timer())
                await page.run()
                while not tally.is_done:
                    await page.decide(name, tally)
                for task in tasks:
                    task.cancel()
        await asyncio.sleep(1)


async def kill_twice(server: Server, tally: Tally) -> None:
    for third in (1, 2):
        while len(tally.acknowledged) < tally.wanted * third / 3:
            await asyncio.sleep(random.random())
        server.kill()
        await asyncio.to_thread(server.__enter__)


async def work(server: Server, tokens: dict[str, str], tally: Tally) -> None:
    reviewers = (review(server.url, name, token, tally) for name, token in tokens.items())
    await asyncio.gather(kill_twice(server, tally), *reviewers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=2000)
    tally = Tally(parser.parse_args().decisions)
    random.seed(0)
    with tempfile.TemporaryDirectory() as home:
        os.environ["LALO_HOME"] = home
        store = Store(Path(home) / "projects")
        slot = store.slot()
        slot.save(lalo.Project(with_generated(labelled("letter"), Noise(p=0.9, r=2))).fit())
        tokens = {f"r{n}": invitations.invite(slot, f"r{n}") for n in range(10)}
        with Server(Path(home)) as server:
            asyncio.run(work(server, tokens, tally))
        project = store.slot(slot.key).load()
    steps = project.decisions.done
    stored = Counter((step.by[0], project.data.ids[step.rows[0]]) for step in steps)
    median, slow, slowest = np.quantile(tally.waits, [0.5, 0.95, 1])
    figures = {
        "rows": len(project.data),
        "acknowledged": len(tally.acknowledged),
        "lost": sum(pair not in stored for pair in tally.acknowledged),
        "doubled": len(steps) - len({row for _, row in stored}),
        "never sent": len(stored.keys() - tally.sent),
        "median (s)": median,
        "95% (s)": slow,
        "slowest (s)": slowest,
        "within 0.5 s": float(np.mean(np.array(tally.waits) <= 0.5)),
    }
    show("From a press to the next row", [figures])


if __name__ == "__main__":
    main()
