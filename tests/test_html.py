"""The HTML report of a real recording, in a real browser, checked against the raw output of the same recording."""

import csv
import os
import re
import sys

import pytest

from browser import page_errors, prefer_scheme
from harness import line_of, names, record, run, wait_until
from heaps import heap
from html_page import Keys, Page, resize

pytestmark = pytest.mark.unsanitized

HOSTILE = [
    "</script><script>window.owned=1</script>",
    "<!--<script>",
    "<img id=owned src=x>&amp;\"'\\",
    "__proto__",
    "שלום 计算🔥",
]

JOB = f"""
import threading, time

def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20000): pass  # </script><b id=owned>hot

def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else spin(seconds)

def call_named(name):
    call = lambda: spin(0.03)
    fields = [field for field in ("co_name", "co_qualname") if hasattr(call.__code__, field)]
    call.__code__ = call.__code__.replace(**dict.fromkeys(fields, name))
    call()

def first(): descend(3, 0.3)
def last(): spin(0.15)
def helper():
    spin(0.1)
    time.sleep(0.25)

first()
thread = threading.Thread(target=helper, name="<b id=owned>helper")
thread.start()
thread.join()
for name in {HOSTILE!r} + ["bad\\udcff\\x1b"]: call_named(name)
last()
"""

ONLY_SAMPLED = "--exclude", "[unsampled]"  # which has a lane of its own, on some runs
PYTHON, WAITING, MATCH = [0xF8, 0xB7, 0x49], [0xD9, 0xDB, 0xE0], [0xB8, 0x23, 0x9A]


@pytest.fixture
def driver(browser):
    resize(browser, 1400)
    prefer_scheme(browser, "light")
    yield browser
    assert page_errors(browser) == []


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    script, html = folder / "job.py", folder / "job.html"
    script.write_text(JOB, encoding="utf-8")
    shown, stored = ("--arguments", "--weight", "samples"), folder / "job.pyprof"
    recording = record(*shown, "-r", 500, "--idle", "-o", stored, "--", sys.executable, script, "</title><b id=owned>")
    assert run("report", stored, *shown, *ONLY_SAMPLED, "-o", html).returncode == 0
    recording.script, recording.html = script, html
    return recording


@pytest.fixture
def page(driver, job):
    return Page(driver, job.html)


def weight(job, predicate):
    return sum(samples for stack, samples in job.stacks.items() if predicate(names(stack)))


def test_table_agrees_with_the_recording(page, job):
    assert page.total() == job.total
    functions = page.functions()
    for name in "spin", "descend", "first", "helper", "[sleep]":
        assert functions[name]["Total"] == job.within(name).total > 0
        assert functions[name]["Self"] == weight(job, lambda stack, name=name: stack[-1] == name)


def test_table_sorts_and_filters(page):
    def column(title):
        return [row[title] for row in page.table()]

    assert column("Self") == sorted(column("Self"), reverse=True)
    page.press("#table th button", "Total")
    assert column("Total") == sorted(column("Total"), reverse=True)
    page.press("#table th button", "Total")
    assert column("Total") == sorted(column("Total"))
    page.press("#table th button", "Function")
    page.find("#filter").send_keys("^(spin|FIRST|last)$")
    assert column("Function") == ["first", "last", "spin"]
    page.find("#table-scroller").send_keys(Keys.DOWN)
    page.press("#table .name", "first")
    page.find("#table-scroller").send_keys(Keys.DOWN)
    assert page.text("#chosen .name") == page.text("#table [aria-selected=true] .name") == "last"


def test_callers_and_callees_count_recursion_once(page, job):
    page.press("#table .name", "descend")
    recursive = weight(job, lambda stack: stack.count("descend") > 1)
    assert page.relatives("Callers") == {"first": job.within("descend").total, "descend": recursive}
    assert page.relatives("Callees")["spin"] == job.within("descend").within("spin").total
    page.press("#related .name", "first")
    assert page.text("#chosen .name") == "first"


def test_source_shows_the_weight_of_each_line(page, job):
    page.press("#table .name", "spin")
    hot = line_of(job.script, "for _ in range")
    lines = {int(row["Line"]): row for row in page.table("#source")}
    label = f"spin (job.py:{hot})"
    assert lines[hot]["Self"] == sum(samples for stack, samples in job.stacks.items() if stack[-1] == label)
    source = job.script.read_text().splitlines()
    assert lines[hot]["job.py"] == source[hot - 1]
    # On a busy machine it can be the line above, since the thread loses its CPU when it reads the clock.
    hottest = max(hot - 1, hot, key=lambda line: job.share(lambda stack: f"spin (job.py:{line})" in stack))
    assert page.text("#source .hottest code") == source[hottest - 1]
    assert min(lines) == line_of(job.script, "def spin")


def test_frames_are_as_wide_as_their_weight_and_tell_it(page, job):
    root = page.box("all")
    for name in "first", "last", "helper":
        assert page.box(name)["width"] == pytest.approx(root["width"] * job.within(name).total / job.total)
    assert (page.colour("first"), page.colour("[sleep]")) == (PYTHON, WAITING)
    page.point(page.box("first")).perform()
    total = job.within("first").total
    assert page.texts("#tooltip .name, #tooltip .hint") == ["first", str(job.script)]
    assert page.texts("#tooltip td")[:2] == [f"{total:,}", f"{100 * total / job.total:.1f}%"]


def test_zoom_selects_and_outlasts_a_change_of_weight(page):
    page.point(page.box("last")).click().perform()
    assert page.text("#chosen .name") == "last"
    page.weigh("CPU")
    assert page.box("last")["width"] == pytest.approx(page.box("all")["width"])
    page.find("#reset").click()
    assert page.box("last")["width"] < page.box("first")["width"]


def test_search_counts_nested_matches_once_and_steps_through_them(page, job):
    page.type("/", "descend|^last")
    matched = job.within("descend").total + job.within("last").total
    assert page.text("#matched").endswith(f"({matched:,})")
    assert page.colour("last") == MATCH != page.colour("first")
    heavier, lighter = sorted(["descend", "last"], key=lambda name: -job.within(name).total)
    for name in heavier, lighter, heavier:
        page.type(Keys.ENTER)
        assert page.text("#chosen .name") == name
    page.type(Keys.ESCAPE, Keys.ESCAPE)
    assert (page.text("#matched"), page.colour("first")) == ("", PYTHON)
    page.type("/", "no such (")
    assert page.text("#matched") == "No match"


def test_inversion_starts_from_the_innermost_frames(page, job):
    page.find("#invert").click()
    root, spin = page.box("all"), page.box("spin", depth=1)
    assert spin["width"] == pytest.approx(root["width"] * weight(job, lambda stack: stack[-1] == "spin") / job.total)
    called = weight(job, lambda stack: stack[-2:] == ("last", "spin"))
    assert page.box("last", depth=2)["width"] == pytest.approx(root["width"] * called / job.total)


def test_keys_move_through_the_lines_of_the_flame_graph(page, job):
    page.find("#flame-scroller").send_keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    second = page.text("#tooltip .name")
    page.type(Keys.ENTER)
    assert page.text("#chosen .name") == second
    assert page.box(second)["width"] == pytest.approx(page.box("all")["width"])
    page.type("l")
    page.point(page.box("first")).perform()
    assert page.texts("#tooltip .place, #tooltip code") == [
        f"job.py:{line_of(job.script, 'def first')}",
        "def first(): descend(3, 0.3)",
    ]


def when_helper_sleeps(page):
    """A fraction of the timeline: the middle of the longest wait that the bottom of the last lane shows."""
    script = """const canvas = document.getElementById("lane-canvas");
        return [...canvas.getContext("2d").getImageData(0, canvas.height - 4, canvas.width, 1).data]"""
    data = page.run(script)
    waits = "".join("w" if data[index : index + 3] == WAITING else " " for index in range(0, len(data), 4))
    longest = max(re.finditer("w+", waits), key=lambda wait: len(wait[0]))
    return sum(longest.span()) / 2 / len(waits)


def test_a_range_filters_everything(page, job):
    middle = when_helper_sleeps(page)
    page.drag(middle, -0.01)
    before = page.total()
    assert page.functions()["first"]["Total"] == job.within("first").total
    page.drag(middle, 1.005)
    assert page.total() < job.total <= before + page.total()
    assert page.functions()["last"]["Total"] == job.within("last").total
    assert "first" not in page.functions() | {box["name"]: box for box in page.boxes()}
    page.find("#filters button").click()
    assert (page.total(), page.text("#filters")) == (job.total, "")


def test_keys_choose_a_range_and_back_out(page, job):
    page.type("/", "spin")
    page.find("#lane-plot").send_keys(Keys.RIGHT)
    start = page.total()
    page.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT * 2).key_up(Keys.SHIFT).perform()
    assert start < page.total() < job.total
    page.type(Keys.ESCAPE)
    assert page.total() == job.total
    assert page.text("#matched")
    page.type(Keys.ESCAPE)
    assert not page.text("#matched")


def test_threads_filter_everything(page, job):
    page.press("#lane-names button", "<b id=owned>helper")
    helper = page.total()
    assert page.functions()["helper"]["Total"] == job.within("helper").total <= helper
    assert "first" not in page.functions()
    page.press("#lane-names button", "MainThread")
    assert page.total() == job.total - helper
    page.actions().key_down(Keys.SHIFT).click(page.labelled("#lane-names button", "<b")).key_up(Keys.SHIFT).perform()
    assert (page.total(), page.text("#filters")) == (job.total, "2 threads")


def test_the_timeline_tells_what_a_thread_was_doing(page):
    plot = page.bounds("#lane-plot")
    lane = plot | {"y": plot["y"] + plot["height"] / 2, "height": plot["height"] / 2}
    page.point(lane, when_helper_sleeps(page)).perform()
    assert page.texts("#tooltip .name") == ["[sleep]"]


def test_hostile_names_stay_text(page):
    (invalid,) = [name for name in page.functions() if name.startswith("bad")]
    assert re.fullmatch("bad\ufffd+", invalid)
    for name in HOSTILE:
        page.press("#table .name", name)
        page.point(page.box(name)).perform()
        assert page.text("#chosen .name") == page.text("#tooltip .name") == name
    assert page.driver.title.endswith("</title><b id=owned>")
    assert page.run("return window.owned") is None


def test_nothing_is_loaded_and_nothing_can_be(page, job):
    assert page.run("return performance.getEntriesByType('resource').length") == 0
    script = """return new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        new Image().src = arguments[0];
    })"""
    assert page.run(script, job.script.as_uri()) == "img-src"
    assert all("Content Security Policy" in error for error in page_errors(page.driver))


def test_follows_the_scheme_and_the_width(page):
    prefer_scheme(page.driver, "dark")
    wait_until(lambda: page.colour("first") == [0xE8, 0xAB, 0x48])
    resize(page.driver, 380)
    wait_until(lambda: page.box("all")["width"] < 380)
    assert page.run("return document.documentElement.scrollWidth") <= 380
    assert page.bounds("#details")["top"] >= page.bounds("#functions")["bottom"]


def written(driver, folder, command, *arguments):
    result = run(command, "-o", folder / "out.html", *arguments)
    assert result.returncode == 0, result.stderr
    return Page(driver, folder / "out.html")


def imported(driver, folder, stacks):
    (folder / "stacks.txt").write_text(stacks)
    return written(driver, folder, "report", folder / "stacks.txt")


def test_native_lines_show_their_instructions_over_the_whole_run(driver, tmp_path, libloops):
    program = f"import ctypes\nloops = ctypes.CDLL('{libloops}')\nfor _ in range(100): loops.packed_division()"
    page = written(
        driver, tmp_path, "record", "-r", 2000, "-o", tmp_path / "out.csv", "--", sys.executable, "-c", program
    )
    (row,) = [
        row
        for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
        if row["name"] == "packed_division"
    ]
    share = page.functions()["packed_division"]["Instructions"].removesuffix("% vector")
    assert int(share) == pytest.approx(100 * int(row["self_vector"]) / int(row["self_samples"]), abs=0.51)
    page.press("#table .name", "packed_division")
    assert page.text("#source .hottest .mix").endswith("% vector")
    assert page.relatives("Reached from Python") == {"<module>": int(row["total_cpu"])}
    vector = page.weigh("Vector")
    page.drag(0, 0.1)
    assert page.total() == vector >= int(row["self_vector"])
    assert "the range does not apply" in page.text("#untimed")


def test_ranks_are_compared(driver, tmp_path):
    samples = []
    for rank in range(2):
        program = f"def work(): sum(range({(1 + 2 * rank) * 2_000_000}))\nwork()"
        arguments = "-r", 1000, "--no-native", "-o", tmp_path / f"{rank}.pyprof", "--", sys.executable, "-Sc", program
        samples.append(record(*arguments, env=os.environ | {"PMI_RANK": str(rank)}).within("work").total)
    page = written(driver, tmp_path, "merge", *ONLY_SAMPLED, tmp_path / "0.pyprof", tmp_path / "1.pyprof")
    page.weigh("Samples")
    work = page.functions()["work"]
    assert [int(work[f"Rank {figure}"].replace(",", "")) for figure in ("min", "mean", "max")] == pytest.approx(
        [min(samples), sum(samples) / 2, max(samples)], abs=0.5
    )
    assert page.texts("#lane-names .name") == ["rank 0", "rank 1"]
    page.point(page.bounds("#ranks-canvas") | {"width": 20}).perform()
    assert page.text("#tooltip b") == "Rank 0"


def test_calls_are_counted_and_threads_chosen_without_a_timeline(driver, tmp_path):
    program = """import threading
def leaf(): pass
def loop(count):
    for _ in range(count): leaf()
thread = threading.Thread(target=loop, args=(700,))
thread.start()
thread.join()
loop(2000)"""
    page = written(driver, tmp_path, "calls", "--", sys.executable, "-Sc", program)
    assert page.text("#timeline h2") == "Threads"
    page.find("#filter").send_keys("^leaf$")
    assert page.functions()["leaf"]["Calls"] == "2,700"
    page.find("#lane-names button:last-child").click()
    page.press("#table .name", "leaf")
    assert page.text("#related .hint") == "700 calls"
    assert "longest call" in page.text("main")


def test_live_memory_is_plotted(driver, tmp_path):
    program = "import time\ndef hold():\n    block = bytearray(50_000_000)\n    time.sleep(0.2)\nhold()"
    page = written(driver, tmp_path, "heap", "--", sys.executable, "-Sc", program)
    assert re.match(r"At most 5\d\.\d MB, and \S+ (k|M|)B leaked at the end", page.text("#memory-hint"))
    page.weigh("Peak")
    assert page.functions()["hold"]["Total"] == pytest.approx(50e6, rel=0.01)
    page.point(page.bounds("#memory-canvas")).perform()
    assert page.text("#tooltip b").endswith(" s")


def test_the_leaks_are_those_of_the_text_report(driver, tmp_path):
    program = "import json\nfew = bytearray(9_000_000)\nmany = [bytearray(100_000) for _ in range(20)]"
    found = heap(tmp_path, "--", sys.executable, "-c", program)
    page = written(driver, tmp_path, "report", found.path)
    shown = page.run("return [...document.querySelectorAll('#leak-list :is(b, span)')].map((part) => part.textContent)")
    assert shown == [line for leak in found.leaks() for line in leak if "--limit" not in line]
    assert shown[0].startswith("2,00")
    assert re.search(r"Set apart.* by imports", page.text("#leak-remarks"))
    leaked = found.weighed("leaked").total
    assert f"{leaked / 1e6:.1f} MB leaked at the end" in page.text("#memory-hint")
    assert page.run("return report.then(({ flame }) => flame.profile.memory.series[0].bytes.at(-1))") >= leaked


def test_frames_too_narrow_to_draw_can_be_reached(driver, tmp_path):
    page = imported(driver, tmp_path, "".join(f"main;f{number} 1\n" for number in range(5000)))
    assert (page.total(), page.text("#timeline"), len(page.table())) == (5000, "", 200)
    page.point(page.box(None)).perform()
    assert page.text("#tooltip b") == "5,000 frames too narrow to draw"
    page.point(page.box(None)).click().perform()
    assert {"f2500", "main"} <= {box["name"] for box in page.boxes()}
    page.type("/", "f4999", Keys.ENTER)
    assert page.box("f4999")["width"] == pytest.approx(page.box("all")["width"])
    page.run("document.getElementById('more').click()")
    assert len(page.table()) == 400


def test_keys_work_in_a_table_that_has_no_row_for_the_chosen_function(driver, tmp_path):
    page = imported(driver, tmp_path, "".join(f"main;f{number} {number + 1}\n" for number in range(300)))
    page.point(page.box("main")).click().perform()
    assert (page.text("#chosen .name"), page.text("#table [aria-selected=true]")) == ("main", "")
    page.find("#table-scroller").send_keys(Keys.DOWN, Keys.DOWN)
    assert page.text("#chosen .name") == "f298"


def test_a_very_deep_stack_scrolls(driver, tmp_path):
    page = imported(driver, tmp_path, "f (a.py:1);" * 5000 + "leaf (a.py:2) 3\n")
    assert page.functions()["f"]["Total"] == 3
    page.type("/", "leaf", Keys.ENTER)
    page.point(page.box("leaf")).perform()
    assert (page.text("#tooltip .name"), page.colour("leaf")) == ("leaf", MATCH)


def test_an_empty_profile_says_so(driver, tmp_path):
    page = written(driver, tmp_path, "record", "-r", 1, "--gil", "--", "true")
    assert page.total() == 0
    assert page.text("#flame-blank").startswith("Nothing was measured")
