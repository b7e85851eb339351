"""Make docs/images/tui.svg from a real run: python -m benchmarks.tui_screenshot"""

import asyncio
from pathlib import Path

from tests.workbench.tui.driver import driving
from workbench.tui.app import WorkbenchApp
from workbench.tui.request import Request

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "tutorials" / "examples" / "var_mean.mlir"
PICTURE = ROOT / "docs" / "images" / "tui.svg"
SIZE = (156, 38)


async def main() -> None:
    app = WorkbenchApp(Request(str(EXAMPLE), "fuse-var-mean,cse"))
    async with driving(app, SIZE) as user:
        await user.press("] r 2")
        PICTURE.write_text(app.export_screenshot(), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
