"""Drive the app without a terminal, as tests, benchmarks and screenshots do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from textual import events
from textual.keys import _character_to_key
from textual.pilot import Pilot

from workbench.tui.app import WorkbenchApp
from workbench.tui.screens.main import MainScreen

_POLL_SECONDS = 0.005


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
        quiet = 0
        while quiet < 2 and self.app.is_running:
            await self.pilot.pause(0)
            busy = any(map(_is_busy, self.app.screen_stack))
            quiet = 0 if busy else quiet + 1
            if isinstance(self.app.screen, MainScreen) and quiet == 1:
                self.app.screen.refresh_bars()  # Or the spinner stays until its next tick.
            await asyncio.sleep(_POLL_SECONDS)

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
