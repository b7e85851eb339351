"""The command palette offers everything that a key of the main screen does."""

from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from workbench.tui.keys import SCREEN_KEYS, Key


class KeyCommands(Provider):
    async def discover(self) -> Hits:
        for key in _offered():
            yield DiscoveryHit(
                _label(key, Content(key.meaning)), partial(self._run, key), key.meaning
            )

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for key in _offered():
            if score := matcher.match(key.meaning):
                label = _label(key, matcher.highlight(key.meaning))
                yield Hit(score, label, partial(self._run, key), key.meaning)

    async def _run(self, key: Key) -> None:
        await self.app.run_action(key.action, self.screen)


def _offered() -> list[Key]:
    keys = (key for group in SCREEN_KEYS.values() for key in group)
    return [key for key in keys if key.action != "app.command_palette"]


def _label(key: Key, meaning: Content) -> Content:
    return Content.assemble((key.keys.split()[0].ljust(11), "bold $accent"), meaning)
