"""An installed command in a pseudo-terminal, so that start-up and drawing both count."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

from benchmarks.speed.harness import tool

COLUMNS, LINES = 200, 60
QUIET_SECONDS = 0.25
STYLES = re.compile(rb"\x1b\[[0-9;]*m")


class Terminal:
    def __init__(self, *arguments: str, program: str = "irwb") -> None:
        self.end, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        command = [tool(program), *arguments]
        environment = {"TERM": "xterm-256color", "COLUMNS": str(COLUMNS), "LINES": str(LINES)}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command, stdin=inner, stdout=inner, stderr=inner, env=os.environ | environment
        )
        os.close(inner)
        self.seen = b""

    def read(self, patience: float) -> bool:
        if not select.select([self.end], [], [], patience)[0]:
            return False
        self.seen += os.read(self.end, 2**20)
        return True

    def wait_for(self, text: str) -> float:
        """The seconds from the start until the text is drawn."""
        while text.encode() not in STYLES.sub(b"", self.seen):
            if not self.read(120):
                raise TimeoutError(f"{text!r} never appeared")
        return time.perf_counter() - self.started

    def wait_until_quiet(self, seconds: float) -> float:
        """The time at which the last byte came."""
        last = time.perf_counter()
        while self.read(seconds):
            last = time.perf_counter()
        self.seen = b""
        return last

    def press(self, key: bytes) -> float:
        """The seconds until all that the key causes has been drawn."""
        start = time.perf_counter()
        os.write(self.end, key)
        self.read(5)
        return self.wait_until_quiet(QUIET_SECONDS) - start

    def quit(self) -> float:
        start = time.perf_counter()
        os.write(self.end, b"q")
        try:
            while self.read(10):
                pass
        except OSError:  # The terminal has closed.
            pass
        self.process.wait(10)
        os.close(self.end)
        return time.perf_counter() - start

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.end)
