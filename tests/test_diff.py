"""What changed between two profiles, and the gate."""

import csv
import re
import sys
from xml.etree import ElementTree

import pytest

from harness import run
from recordings import simple


def rows(before, after, *options):
    result = run("diff", before, after, "-f", "csv", "--weight", "samples", *options)
    assert result.returncode == 0, result.stderr
    found = csv.DictReader(result.stdout.splitlines())
    return [
        (row["function"], int(row["self_before"]), int(row["self_after"]), row["self_noise"] == "1") for row in found
    ]


@pytest.fixture
def pair(tmp_path):
    before = {("main", "slow"): 1000, ("main", "fast"): 1000, ("main", "steady"): 1000, ("main", "gone"): 50}
    after = {
        ("main", ("slow", "app.py", 90)): 2000,
        ("main", "fast"): 500,
        ("main", "steady"): 1050,
        ("main", "new"): 3,
    }
    return simple(tmp_path / "a.pyprof", before, root="/old"), simple(tmp_path / "b.pyprof", after, root="/srv/new")


def test_the_largest_change_comes_first_and_noise_is_marked(pair):
    assert rows(*pair) == [
        ("slow", 1000, 2000, False),
        ("fast", 1000, 500, False),
        ("gone", 50, 0, False),
        ("main", 0, 0, False),
        ("steady", 1000, 1050, True),
        ("new", 0, 3, True),
    ]
    text = run("diff", *pair).stdout
    assert "All CPU time: 30.50 s → 35.53 s (+16.5%)" in text
    assert re.search(r"\+10.00 s .* 2.00  slow \(app.py\)", text)
    assert re.search(r"~ \+500.00 ms .*~ 1.05  steady", text)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--fail-above 10", 1, "CPU time grew by 16.5%"),
        ("--fail-above 20%", 1, "slow (app.py) grew by 32.8%"),
        ("--fail-above 40", 0, ""),
        ("--fail-above 0 --only fast", 0, ""),
        ("--fail-above 1 --only steady", 0, "within sampling noise"),
        ("--fail-above lots", 2, "takes a percentage"),
        ("-o x.html", 2, "text, csv or flamegraph"),
    ],
)
def test_the_gate(pair, options, status, message):
    result = run("diff", *pair, *options.split())
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr


def test_an_empty_or_different_profile_does_not_pass_the_gate(pair, tmp_path):
    assert "no samples" in run("diff", pair[0], simple(tmp_path / "none", {}), "--fail-above", 5).stderr
    counted = simple(tmp_path / "counted", {("f",): 5}, columns=["instructions"])
    assert "measure both in the same way" in run("diff", pair[0], counted).stderr


def test_exact_counts_have_no_noise(tmp_path):
    a, b = (simple(tmp_path / str(n), {("f",): n}, columns=["instructions"]) for n in (100, 102))
    assert run("diff", a, b, "--fail-above", 1).returncode == 1
    assert run("diff", a, b, "--fail-above", 1, "--normalize").returncode == 0


def test_functions_match_without_their_class_but_not_across_classes_or_files(tmp_path):
    def only(*frames):
        return {(frame,): 2**n for n, frame in enumerate(frames)}

    before = only("run", "parse", "A.close", ("f", "a/util.py", 1), ("f", "b/util.py", 1), ("moved", "x.py", 1))
    after = only(
        "A.run", "B.run", "P.parse", "B.close", ("f", "b/util.py", 1), ("f", "a/util.py", 1), ("moved", "y.py", 1)
    )
    found = {row[:3] for row in rows(simple(tmp_path / "a", before), simple(tmp_path / "b", after))}
    matched = {("run", 1, 3), ("P.parse", 2, 4), ("f", 8, 32), ("f", 16, 16), ("moved", 32, 64)}
    assert found == matched | {("A.close", 4, 0), ("B.close", 0, 8)}


def test_the_flame_graph_colours_each_frame_by_its_change(pair):
    picture = ElementTree.fromstring(run("diff", *pair, "-f", "flamegraph").stdout)
    boxes = [box for box in picture.iterfind(".//{*}rect") if len(box)]
    colours = {re.match(r"\w+", box[0].text)[0]: box.get("class").split()[0] for box in boxes}
    assert colours == {"all": "more", "main": "more", "slow": "much-more", "fast": "much-less", "steady": "same"}


def test_a_real_regression_is_found_after_its_lines_and_folder_moved(tmp_path):
    for folder, padding, seconds in ("old", 0, 0.05), ("new", 9, 0.3):
        (tmp_path / folder).mkdir()
        script = tmp_path / folder / "job.py"
        burn = "def {0}():\n    end = time.process_time() + {1}\n    while time.process_time() < end: pass\n{0}()\n"
        script.write_text("import time\n" + "\n" * padding + burn.format("same", 0.1) + burn.format("grown", seconds))
        run(
            "record", "--no-native", "-r", 1000, "-o", tmp_path / f"{folder}.pyprof", "--", sys.executable, "-S", script
        )
    name, before, after, noise = rows(tmp_path / "old.pyprof", tmp_path / "new.pyprof")[0]
    assert (name, 0 < before < after, noise) == ("grown", True, False)


def test_a_comprehension_counts_as_part_of_its_function(tmp_path):
    before = simple(tmp_path / "a", {("f", "f.<locals>.<listcomp>"): 100, ("f", "<dictcomp>", "g"): 200})
    after = simple(tmp_path / "b", {("f",): 100, ("f", "g"): 200})
    assert rows(before, after) == [("f", 100, 100, False), ("g", 200, 200, False)]


def test_inlining_a_function_does_not_fail_the_gate(tmp_path):
    before, after = simple(tmp_path / "a", {("f", "g"): 1000}), simple(tmp_path / "b", {("f",): 1000})
    assert run("diff", before, after, "--fail-above", 1).returncode == 0
