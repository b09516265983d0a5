"""How long Chromium takes to show a large profile."""

import random
import tempfile
import time
from functools import partial
from pathlib import Path

from processes import TIMEOUT, Child, RunError
from sections import Section
from tables import Column, Goal, Results, interleave
from tools import PYPROF, ROOT, Tool, run_script
from trials import Figures

STACKS = 100_000
FUNCTIONS = 5000
SPEEDSCOPE = ROOT / "tests/node_modules/speedscope/dist/release/index.html"

PAINTED = "await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));"
SPEEDSCOPE_READY = """
while (!document.title.startsWith(arguments[0])) await new Promise((resolve) => setTimeout(resolve, 10));
"""


def write_stacks(path: Path) -> None:
    """Each stack leaves an earlier one at some depth, as those of a large application do."""
    chance = random.Random(1)
    labels = [f"f{n // 4} (m{n // 100}.py:{n % 100 + 1})" for n in range(4 * FUNCTIONS)]
    stacks = [tuple(chance.choices(labels, k=30))]
    while len(stacks) < STACKS:
        shared = chance.choice(stacks)
        stacks.append((*shared[: chance.randint(len(shared) * 2 // 3, len(shared))], *chance.choices(labels, k=5)))
    path.write_text("".join(f"{';'.join(stack)} {int(chance.paretovariate(1.2))}\n" for stack in stacks))


def open_report(browser, stacks: Path) -> Figures:
    page = stacks.with_suffix(".html")
    began = time.monotonic()
    with Child([PYPROF.path, "report", str(stacks), "-o", str(page)]) as child:
        child.finish()
    written = time.monotonic() - began
    with browser() as driver:
        driver.get("about:blank")
        began = time.monotonic()
        driver.get(page.as_uri())
        driver.execute_script(f"await report; {PAINTED}")
        opened = time.monotonic()
        driver.execute_script(f"document.getElementById('invert').click(); {PAINTED}")
        inverted = time.monotonic() - opened
    return {"open": opened - began, "invert": inverted, "write": written, "size": page.stat().st_size / 1e6}


def open_speedscope(browser, stacks: Path) -> Figures:
    if not SPEEDSCOPE.exists():
        raise RunError("no speedscope: run `npm ci --prefix tests`")
    with browser() as driver:
        driver.set_script_timeout(TIMEOUT)
        driver.get(SPEEDSCOPE.as_uri())
        driver.implicitly_wait(TIMEOUT)
        chooser = driver.find_element("css selector", "input[type=file]")
        began = time.monotonic()
        chooser.send_keys(str(stacks))
        driver.execute_script(SPEEDSCOPE_READY + PAINTED, stacks.name)
        return {"open": time.monotonic() - began, "size": stacks.stat().st_size / 1e6}


def measure(_: list[Tool], repeat: int) -> Results:
    run_script("install-packages", "test")
    from browser import chromium  # it needs the packages just installed

    with tempfile.TemporaryDirectory() as folder:
        stacks = Path(folder) / "stacks.txt"
        write_stacks(stacks)
        ours = interleave({REPORT: partial(open_report, chromium, stacks)}, repeat)
        return ours | interleave({"speedscope": partial(open_speedscope, chromium, stacks)}, 1)


REPORT = "pyprof report -f html"
OPEN = Column("open", "Opening, s", 2)

SECTIONS = (
    Section(
        "html",
        "Opening a large profile",
        f"{STACKS:,} distinct collapsed stacks over {FUNCTIONS:,} functions, in a new headless Chromium with no GPU, "
        "until the flame graph is painted. speedscope opens the collapsed file itself, once.",
        measure,
        (OPEN, Column("invert", "Inverting, s", 2), Column("write", "Writing, s", 2), Column("size", "File, MB", 1)),
        (Goal(REPORT, OPEN, 2), Goal(REPORT, OPEN, 1, against="speedscope")),
    ),
)
