"""Runs a program in a pseudo-terminal, and keeps the screen that a user would see."""

import contextlib
import fcntl
import os
import select
import struct
import termios
import time

import pyte

from harness import PATIENCE, started

UP, DOWN, LEFT, HOME, END, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[D", "\x1b[1~", "\x1b[4~", "\x1b[6~"
ENTER, ESCAPE, BACKSPACE, CTRL_C, CTRL_Z = "\r", "\x1b", "\x7f", "\x03", "\x1a"


class Terminal:
    def __init__(self, rows, columns):
        self.master, self.slave = os.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        self.process = None
        self.resize(rows, columns)
        self.first_modes = termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self.screen.erase_in_display(2)  # so that all that is on it was drawn at this size
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def press(self, *keys):
        os.write(self.master, "".join(keys).encode())

    def read(self, timeout=0.02):
        """Takes output until there is a lull."""
        while select.select([self.master], [], [], timeout)[0]:
            data = os.read(self.master, 65536)
            self.received += data
            self.stream.feed(data)
            timeout = 0

    def cells(self, row):
        return [self.screen.buffer[row][column] for column in range(self.screen.columns)]

    @property
    def lines(self):
        return ["".join(cell.data for cell in self.cells(row)).rstrip() for row in range(self.screen.lines)]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def highlighted(self):
        return [line for row, line in enumerate(self.lines) if self.cells(row)[0].reverse]

    @property
    def restored(self):
        return termios.tcgetattr(self.slave) == self.first_modes and not self.screen.cursor.hidden

    def until(self, condition):
        """Returns the condition's first true value."""
        deadline = time.monotonic() + PATIENCE / 4
        while not (value := condition()):
            assert time.monotonic() < deadline, f"the condition never came true on this screen:\n{self.text}"
            self.read()
        return value

    def expect(self, *texts, without=()):
        self.until(lambda: all(text in self.text for text in texts) and not any(text in self.text for text in without))

    def status(self):
        self.until(lambda: self.process.poll() is not None)
        self.read(0)
        return self.process.returncode

    def hang_up(self):
        os.close(self.master)
        self.master = None


@contextlib.contextmanager
def in_terminal(*command, rows=30, columns=120, env=None, **options):
    """The command leads a session of which the terminal is the controlling one. pyte emulates the Linux console."""
    terminal = Terminal(rows, columns)
    inherited = {name: value for name, value in os.environ.items() if name not in {"LINES", "COLUMNS"}}
    options |= dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave)
    options["env"] = inherited | {"TERM": "linux", "LC_ALL": "C.UTF-8"} | (env or {})
    try:
        with started("setsid", "--ctty", *command, start_new_session=False, **options) as terminal.process:
            try:
                yield terminal
            finally:
                terminal.process.kill()
    finally:
        os.close(terminal.slave)
        if terminal.master is not None:
            terminal.hang_up()
