"""Filters, merging, and files that are not as they should be."""

import gzip
import json
import marshal
import random

import pytest

import recordings
from harness import names, report, run
from recordings import SECOND, Writer

KERNEL = ("kernel", "fast.c", 7)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Each sample's count is a power of two, so that a total says which ones passed."""
    writer = Writer()
    first, second = writer.process(10, "python app.py", rank=0), writer.process(20, "python other.py", rank=1)
    main, worker = writer.thread(first, 10, "main"), writer.thread(first, 11, "")
    writer.sample(main, ["main", "Parser.parse"], 1, time=0)
    writer.sample(main, ["main", ("load", "pkg/io.py", 3), KERNEL], 2, time=SECOND)
    writer.sample(worker, ["run", "Parser.parse", KERNEL], 4, time=2 * SECOND)
    writer.sample(writer.thread(second, 20, "main"), ["main"], 8, time=3 * SECOND)
    writer.item(recordings.THREAD, worker, first, 11, writer.string("worker-1"))
    return writer.save(tmp_path_factory.mktemp("job") / "job.pyprof")


@pytest.mark.parametrize(
    ("options", "total"),
    [
        ("", 15),
        ("--thread main", 11),
        ("--thread worker-*", 4),
        ("--thread 10 --thread 11", 7),
        ("--process 20", 8),
        ("--process *app.py --thread main", 3),
        ("--rank 0", 7),
        ("--from 1", 14),
        ("--from 0 --to 1", 1),
        ("--from 0.5 --to 2.5", 6),
        ("--only parse", 5),
        ("--only Parser.* --exclude kernel", 1),
        ("--only pkg/io.py", 2),
    ],
)
def test_filters(job, options, total, tmp_path):
    assert report(job, *options.split()).total == total
    assert run("report", job, *options.split(), "-o", tmp_path / "part.pyprof").returncode == 0
    assert report(tmp_path / "part.pyprof").total == total


def test_native_frames_can_be_hidden_and_stacks_turned(job):
    stacks = report(job, "--no-native", "--callers", "--rank", 0).stacks
    expected = {("Parser.parse", "main"): 1, ("load", "main"): 2, ("Parser.parse", "run"): 4}
    assert {names(stack): count for stack, count in stacks.items()} == expected


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--thread nobody", 1, "no sample passes"),
        ("--from 99", 1, "ends before"),
        ("--from 2 --to 1", 2, "must lie before"),
        ("--weight leaked", 2, "use samples or cpu"),
        ("-o missing/x.svg", 1, "create its folder"),
    ],
)
def test_what_cannot_be_shown(job, options, status, message):
    result = run("report", job, *options.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


def test_merged_files_keep_their_places_in_time(tmp_path):
    for name, start in ("b", 100), ("a", 110), ("c", 105):
        writer = Writer(start=start * SECOND)
        writer.sample(writer.thread(), [name], 1, 1, time=SECOND)
        writer.save(tmp_path / f"{name}.pyprof")
    assert run("merge", *sorted(tmp_path.iterdir()), "-o", tmp_path / "all").returncode == 0
    for name, start in ("b", 0), ("c", 5), ("a", 10):
        assert list(map(names, report(tmp_path / "all", "--from", start, "--to", start + 2).stacks)) == [(name,)]


def test_different_measurements_are_not_merged(job, tmp_path):
    heap = recordings.simple(tmp_path / "heap.pyprof", {("f",): 1}, columns=["allocated"])
    result = run("merge", job, heap, "-o", tmp_path / "all.pyprof")
    assert (result.returncode, "report them one by one" in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [heap]
    assert "has no timeline" in run("report", heap, "--to", 1).stderr


def test_what_a_later_release_may_add_is_skipped(tmp_path):
    writer = Writer(columns=["joules", "samples"])
    writer.item(99, 1, 2, 3)
    writer.item(recordings.NOTE, writer.string("a note"), 42)
    writer.sample(writer.thread(), ["f"], 77, 5)
    assert report(writer.save(tmp_path / "later.pyprof")).total == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _: b"", "is empty"),
        (lambda data: data[:5], "cut short"),
        (lambda data: data[:40], "cut short"),
        (lambda data: data[:8] + b"\2" + data[9:], "format version 2"),
        (lambda data: data[:12] + bytes(20) + data[32:], "damaged"),
        (lambda data: data.replace(b"\r\n", b"\n"), "line ends were changed"),
        (lambda data: data + data, "more data after its end"),
        (lambda _: b"\x1f\x8b\x08\0", "gzip file that is cut short"),
        (lambda _: b"\x7fELF\2\1\1\0", "binary file"),
        (lambda _: b'<?xml version="1.0"?>\n<svg>', "picture"),
        (lambda _: b'{"traceEvents": []}', "not a speedscope file"),
        (lambda _: b'{"shared": {"frames": [', "cut short"),
        (lambda _: b"[" * 2 + b'{"a":' * 5000, "not a profile"),
        (lambda _: b'{"a":' * 5000, "nested too deeply"),
        (lambda _: "main;work 1\n".encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        (lambda _: "main;work 1\n".encode("utf-16") + b"x", "begins as UTF-16"),
        (lambda _: gzip.compress(b"main;work 1\n")[:-8] + bytes(8), "gzip file that is damaged"),
        (lambda _: gzip.compress(gzip.compress(b"main;work 1\n")), "compressed twice"),
        (lambda _: b"MOJ\3\1austin\0", "mojo2austin"),
        (lambda _: b'{"root_frame": {}}', "-r speedscope"),
        (lambda _: marshal.dumps({("a.py", 1, "f"): (1, 1, 0.1, 0.1, {})})[:-3], "cProfile file that is damaged"),
        (lambda _: marshal.dumps({("profile", 0, compile("", "", "exec")): ()}), "python -m cProfile"),
        (lambda _: b"\x32\0\x12\x7f", "pprof file that is damaged"),
        (lambda _: b"main;work 1,234\n", "1,234 on line 1; write it without commas"),
        (lambda _: b"main;work 1 2 3\n", "three or more numbers"),
        (lambda _: b"# mode: cpu\nP1;T1 5\n# mode: memory\n", "cpu mode to memory on line 3"),
        (lambda _: b"Chapter 1\nDear reader,\nhello\n", "line 2"),
        (lambda _: b"main;work -1\n", "negative"),
        (lambda _: b"a 4e18\nb 4e18\n", "too large on line 2"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(job, tmp_path, change, message):
    (tmp_path / "bad").write_bytes(change(job.read_bytes()))
    result = run("report", tmp_path / "bad")
    assert result.returncode == 1
    assert f"'{tmp_path}/bad'" in result.stderr
    assert message in result.stderr


def test_what_is_no_file_is_refused_at_once(tmp_path):
    assert "binary file" in run("report", "/dev/zero").stderr
    assert "Is a directory" in run("report", tmp_path).stderr
    assert "No such file" in run("report", tmp_path / "missing").stderr
    with (tmp_path / "huge").open("wb") as huge:
        huge.write(b"main;work 1\n" * 1000)
        huge.truncate(5 << 30)
    assert "over the limit of 4096 MiB" in run("report", tmp_path / "huge").stderr


def test_damage_in_the_middle_costs_only_what_follows(tmp_path):
    writer = Writer()
    writer.sample(writer.thread(), ["early"], 3)
    writer.item(recordings.SAMPLES, 0, 12345, 1, 1)
    result = run("report", writer.save(tmp_path / "bad.pyprof"), "-f", "raw")
    assert (result.returncode, result.stdout) == (1, "early (app.py:1) 3\n")
    assert "damaged from some point on" in result.stderr


COLLAPSED = "main (app.py:3);f (a (b).py:9) 5\nmain (app.py:3);g(int) const (libx.so.1);[gc] 2\n[truncated];h 1\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", " \n\n"),
        lambda text: "# a comment 12\n" + text.rstrip(),
        lambda text: text.replace(" 5", "\t5.0"),
    ],
)
def test_collapsed_stacks_read_like_clean_ones(change, tmp_path):
    (tmp_path / "in").write_bytes(change(COLLAPSED).encode())
    assert sorted(run("report", tmp_path / "in", "-f", "raw").stdout.splitlines()) == sorted(COLLAPSED.splitlines())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('process 7:"py a";thread (8): T;f (a.py:2) 3', 'process 7:"py a";thread (8): T;f (a.py) 3'),
        ("# austin: 3.7.0\n# mode: cpu\n\nP7;T0:8;/x/a.py:f:2 3", 'process 7:"";thread (8);f (a.py) 3000'),
        ("tid:8;a.py:f:2 3", "thread (8);f (a.py) 3"),
    ],
)
def test_the_labels_of_other_tools_are_taken_apart(text, expected):
    assert run("report", "-", "--thread", 8, "--nolineno", "-f", "raw", input=text).stdout == expected + "\n"


def test_speedscope_files_sampled_and_evented():
    events = [("O", 0, 0), ("O", 1, 1), ("C", 1, 3), ("C", 0, 4), ("O", 1, 9), ("C", 1, 10)]
    evented = {"type": "evented", "unit": "milliseconds", "name": "one"}
    evented["events"] = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]
    sampled = {"type": "sampled", "unit": "seconds", "name": 'Thread 5 "two"', "samples": [[0, 1]], "weights": [0.5]}
    frames = [{"name": "a", "file": "/x/a.py", "line": 3}, {"name": "b"}]
    text = "\ufeff" + json.dumps({"shared": {"frames": frames}, "profiles": [evented, sampled]}, indent=1)
    milliseconds = {stack: weight / 1e6 for stack, weight in report("-", input=text).stacks.items()}
    assert milliseconds == {("a (a.py:3)",): 2, ("a (a.py:3)", "b"): 502, ("b",): 1}
    assert report("-", "--thread", "two", input=text).total == SECOND / 2
    assert list(report("-", "--from", 0.005, input=text).stacks) == [("b",)]


def test_random_profiles_survive_every_round_trip(tmp_path):
    chance = random.Random(5)
    frames = [(f"f{n}", chance.choice(["a.py", "b.py", "c.c"]), chance.randrange(1, 9)) for n in range(12)]
    stacks = {tuple(chance.choices(frames, k=chance.randrange(1, 7))): chance.randrange(1, 99) for _ in range(300)}
    expected = {tuple(f"{name} ({file}:{line})" for name, file, line in stack): n for stack, n in stacks.items()}
    path = recordings.simple(tmp_path / "first.pyprof", stacks)
    for following in "a.pyprof", "b.txt", "c.json", "d.pyprof":
        assert run("report", path, "--weight", "samples", "-o", tmp_path / following).returncode == 0
        path = tmp_path / following
        assert report(path).stacks == expected


def test_a_script_without_an_extension_is_not_taken_for_native_code():
    text = "<module> (manage:3);main (manage:9);std::sort (algorithm:5);f (f.c:2) 1"
    assert list(map(names, report("-", "--no-native", input=text).stacks)) == [("<module>", "main")]


def test_a_thread_goes_on_in_the_next_file_unless_another_has_its_id(tmp_path):
    for start, name in enumerate(["first", "first", "second"], 1):
        writer = Writer(start=10 * start * SECOND)
        writer.sample(writer.thread(name=name), ["f"], 1, 1, time=0)
        writer.save(tmp_path / f"{start}.pyprof")
    profiles = json.loads(run("report", *tmp_path.iterdir(), "-f", "speedscope", "--weight", "samples").stdout)[
        "profiles"
    ]
    assert {each["name"]: each["endValue"] for each in profiles} == {'Thread 10 "first"': 2, 'Thread 10 "second"': 1}


def test_a_thread_id_that_comes_round_again_is_another_thread(tmp_path):
    for start, threads in enumerate([[(11, ""), (12, "pool")], [(11, "late"), (12, "pool"), (12, "pool")]], 1):
        writer = Writer(start=10 * start * SECOND)
        process = writer.process()
        for tid, name in threads:
            writer.sample(writer.thread(process, tid, name), ["f"], 1, 1, time=0)
        writer.save(tmp_path / f"{start}.pyprof")
    result = run("report", *tmp_path.iterdir(), "-f", "speedscope", "--weight", "samples")
    totals = [(each["name"], each["endValue"]) for each in json.loads(result.stdout)["profiles"]]
    assert totals == [('Thread 11 ""', 1), ('Thread 11 "late"', 1), ('Thread 12 "pool"', 2), ('Thread 12 "pool"', 1)]


@pytest.mark.parametrize("hosts", [("one", "two"), ("same", "same")])
def test_containers_that_agree_in_every_id_stay_apart(hosts, tmp_path):
    for samples, host in enumerate(hosts, 1):
        writer = Writer()
        writer.sample(writer.thread(writer.process(1, host=host), 1), ["f"], samples)
        writer.save(tmp_path / f"{samples}.pyprof")
    assert run("merge", *tmp_path.iterdir(), "-o", tmp_path / "all.pyprof").returncode == 0
    for option, labels in [
        ("-t", ["thread (1): main", "thread (1): main #2"]),
        ("-s", ['process 1:"python app.py"', 'process 1:"python app.py #2"']),
    ]:
        stacks = report(tmp_path / "all.pyprof", option).stacks
        assert sorted(stack[0] for stack in stacks) == sorted(labels)
        assert sorted(stacks.values()) == [1, 2]


@pytest.mark.parametrize("bad", [b"", b"PYPROF\r\n\1\0\0\0", b"\x7fELF\0", b"Dear reader\n"])
def test_one_bad_file_among_many_is_skipped(job, bad, tmp_path):
    (tmp_path / "bad").write_bytes(bad)
    shown = report(job, tmp_path / "bad", job)
    assert shown.total == 30
    assert f"warning: A file is skipped: '{tmp_path}/bad'" in shown.stderr
    assert "Note: A file is skipped" in run("report", job, tmp_path / "bad").stdout
    result = run("report", tmp_path / "bad", tmp_path / "bad")
    assert (result.returncode, "none of the 2 files" in result.stderr) == (1, True)
    assert run("diff", job, tmp_path / "bad").returncode == 1


def test_a_mistyped_name_among_many_is_an_error(job, tmp_path):
    assert run("report", job, tmp_path / "missing").returncode == 1


def test_merge_replaces_one_of_its_inputs_only_if_that_loses_nothing(job, tmp_path):
    whole, later = recordings.simple(tmp_path / "all.pyprof", {("f",): 1}), Writer().save(tmp_path / "later", version=2)
    for arguments in (job, whole, "--only", "f", "-o", whole), (job, later, "-o", later):
        result = run("merge", *arguments)
        assert (result.returncode, "will not write over" in result.stderr) == (1, True)
    assert run("merge", job, whole, "-o", whole).returncode == 0
    assert report(whole).total == 16
