"""Any keys, at any speed and any size, leave the app alive. Set IRWB_TEST_EXAMPLES for more."""

import asyncio
import os
import random

import pytest

from tests.workbench.tui.programs import LOOP, SQUARES, log
from workbench.tui import keys

GROUPS = [group for title, group in keys.HELP.items() if "lesson" not in title]
KEYS = sorted({key.keys.split()[0] for group in GROUPS for key in group} - {"q", "ctrl+o"})
TEXTS = [SQUARES, LOOP, log(("a", SQUARES), ("b", "broken"), ("c", LOOP), ("d", LOOP))]
SIZES = [(80, 24), (200, 60), (20, 6), (3, 2), (149, 40)]


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(int(os.environ.get("IRWB_TEST_EXAMPLES", "25")) // 8))
async def test_random_keys_clicks_and_resizes(opened, frozen_timings, monkeypatch, seed):
    monkeypatch.setenv("EDITOR", "true")
    dice = random.Random(seed)
    async with opened("cse,mine.py:double,mine.py:throw", TEXTS[seed % len(TEXTS)]) as user:
        for _ in range(80):
            roll = dice.random()
            if user.app.screen is not user.main and roll < 0.4:
                await user.press("escape", wait=False)
            elif roll < 0.04:
                await user.pilot.resize_terminal(*dice.choice(SIZES))
            elif roll < 0.1:
                width, height = user.app.size
                await user.pilot.click(offset=(dice.randrange(width), dice.randrange(height - 1)))
            else:
                await user.press(dice.choice([*KEYS, "]", "]", "}", "v"]), wait=roll > 0.7)
            await asyncio.sleep(0)
        await user.settle()
        assert user.app.is_running and user.main.scene.session is user.main.session
        assert not [note for note in user.app._notifications if "Error: " in note.message]
