"""The speedscope file of a real recording: speedscope accepts it, and its weights are real time."""

import itertools
import json
import re
import sys

import pytest

from browser import SPEEDSCOPE, needs_speedscope, open_in_speedscope
from harness import record

JOB = """
import json, sys, threading, time

def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000): pass

def first(): spin(0.1)
def second(): spin(0.1)

def work():
    start = time.monotonic()
    first()
    time.sleep(float(sys.argv[1]))
    second()
    first()
    print(json.dumps({"cpu": time.thread_time(), "wall": time.monotonic() - start}))

worker = threading.Thread(target=work, name='"worker" \\\\ 计算')
worker.start()
worker.join()
"""


class Recording:
    def __init__(self, folder, *options, pause):
        self.script, self.path, self.svg = folder / "job.py", folder / "out.json", folder / "out.svg"
        self.script.write_text(JOB, encoding="utf-8")
        recording = record("-o", self.path, "-o", self.svg, *options, "--", sys.executable, "-S", self.script, pause)
        self.measured = json.loads(recording.stdout)
        self.file = json.loads(self.path.read_bytes())
        self.frames = self.file["shared"]["frames"]

    def thread(self, name):
        (profile,) = (profile for profile in self.file["profiles"] if name in profile["name"])
        return profile


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("cpu"), "-r", 2000, pause=0.1)


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("idle"), "-r", 500, "--idle", pause=1)


@needs_speedscope
def test_the_file_follows_speedscopes_schema(on_cpu, idle):
    jsonschema = pytest.importorskip("jsonschema", reason="jsonschema is not installed")
    schema = json.loads((SPEEDSCOPE / "file-format-schema.json").read_bytes())
    jsonschema.validate(on_cpu.file, schema)
    jsonschema.validate(idle.file, schema)


@needs_speedscope
def test_speedscope_opens_it_at_the_busiest_thread(idle, browser):
    open_in_speedscope(browser, idle.path)
    assert browser.find_elements("xpath", "//td[contains(., 'second')]")
    assert idle.thread("worker")["name"] in browser.find_element("css selector", "body").text


def test_weights_sum_to_the_cpu_time_that_the_target_measures(on_cpu):
    worker = on_cpu.thread("worker")
    assert worker["unit"] == "seconds"
    assert sum(worker["weights"]) == pytest.approx(worker["endValue"])
    assert sum(worker["weights"]) == pytest.approx(on_cpu.measured["cpu"], rel=0.05)


def test_with_idle_weights_sum_to_the_time_that_passed(idle):
    duration = float(re.search(r"recorded for ([\d.]+) s", idle.svg.read_text(encoding="utf-8"))[1])
    assert sum(idle.thread("MainThread")["weights"]) == pytest.approx(duration, rel=0.1)
    assert sum(idle.thread("worker")["weights"]) == pytest.approx(idle.measured["wall"], rel=0.1)


def test_samples_are_in_order_of_time(on_cpu):
    names = (on_cpu.frames[index]["name"] for sample in on_cpu.thread("worker")["samples"] for index in sample)
    phases = [name for name, _ in itertools.groupby(name for name in names if name in ("first", "second"))]
    assert phases == ["first", "second", "first"]


def test_threads_and_frames_are_named_in_full(on_cpu):
    assert re.fullmatch(r'Thread \d+ ""worker" \\ 计算"', on_cpu.thread("worker")["name"])
    line = JOB.splitlines().index("def second(): spin(0.1)") + 1
    assert {"name": "second", "file": str(on_cpu.script), "line": line} in on_cpu.frames
