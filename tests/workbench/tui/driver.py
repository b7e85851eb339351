"""Drive the app without a terminal, as tests, benchmarks and screenshots do."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from textual import events
from textual.keys import _character_to_key
from textual.pilot import Pilot
from textual.widgets import Input

from workbench.tui.app import WorkbenchApp
from workbench.tui.screens.main import MainScreen

_POLL_SECONDS = 0.005
_QUIET_POLLS = 5  # A message can pass through several widgets before it starts any work.
_PATIENCE_SECONDS = 120


class User:
    """Each thing that the user does is followed by waiting for all the work that it starts."""

    def __init__(self, pilot: Pilot[Any]) -> None:
        self.pilot = pilot
        self.app = pilot.app

    @property
    def main(self) -> MainScreen:
        return next(screen for screen in self.app.screen_stack if isinstance(screen, MainScreen))

    @property
    def text(self) -> str:
        """What is on the screen."""
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    @property
    def words(self) -> str:
        """What is on the screen, with single spaces."""
        return " ".join(self.text.split())

    @property
    def selected(self) -> str:
        """The name that the selected op has in the user's file."""
        assert self.main.scene
        op = self.main.scene.op_of(self.main.selection)
        return (op.source.name or op.name) if op else ""

    @property
    def steps(self) -> list[str]:
        assert self.main.session
        return self.main.session.names

    async def search(self, text: str) -> None:
        await self.press("/")
        await self.answer(text)

    async def answer(self, text: str, *, wait: bool = True) -> None:
        """Replace the text of the field that has the focus, and accept it."""
        self.app.screen.query_one(Input).value = text
        await self.settle()
        await self.press("enter", wait=wait)

    async def click(self, text: str, times: int = 1) -> None:
        """Click the first place on the screen that shows this text."""
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)
        await self.settle()

    async def until(self, text: str) -> None:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while text not in self.words:
                await asyncio.sleep(10 * _POLL_SECONDS)

    async def save(self, file: str, text: str, *, until: str) -> None:
        """Save a file until the screen shows some text: a new watcher takes a moment to start."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while until not in self.words:
                Path(file).write_text(text)
                await asyncio.sleep(0.4)
                await self.settle()

    async def press(self, keys: str, *, wait: bool = True) -> None:
        """Press keys, which are separated by spaces."""
        for key in keys.split():
            self._send(key)
            await (self.settle() if wait else self.pilot.pause(0))

    async def type(self, text: str) -> None:
        for character in text:
            self._send(character)
        await self.settle()

    async def settle(self) -> None:
        quiet, deadline = 0, time.monotonic() + _PATIENCE_SECONDS
        while quiet < _QUIET_POLLS and self.app.is_running and not self.app._exit:
            assert time.monotonic() < deadline, "the app never came to rest"
            await asyncio.sleep(_POLL_SECONDS)
            await self.pilot.pause(0)
            busy = any(map(_is_busy, self.app.screen_stack)) or not self._is_drawn()
            quiet = 0 if busy else quiet + 1
            if isinstance(self.app.screen, MainScreen) and quiet == 1:
                self.app.screen.refresh_bars()  # Or the spinner stays until its next tick.

    def _is_drawn(self) -> bool:
        """A new screen is laid out by a timer, which a busy machine may be late for."""
        screen = self.app.screen
        return bool(screen._compositor.size)

    def _send(self, key: str) -> None:
        character = key if len(key) == 1 else None
        self.app.post_message(events.Key(_character_to_key(key) if character else key, character))


@asynccontextmanager
async def driving(app: WorkbenchApp, size: tuple[int, int] = (80, 24)) -> AsyncIterator[User]:
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.settle()
        yield user


def _is_busy(screen: Any) -> bool:
    is_loading = isinstance(screen, MainScreen) and screen.session is None
    return is_loading or (hasattr(screen, "jobs") and bool(screen.jobs.running))
