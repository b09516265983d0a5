"""A pytest plugin that runs the tests which guest_slice.txt lists for one guest and one user, and fails on a skip."""

import fnmatch
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
GUESTS = {"5.10", "6.1", "6.1-arm64"}
USERS = {"root", "user"}
# Stated and not probed, so that the tests of bpf fail if it does not load where it should.
GUESTS_WITH_BPF = {"6.1", "6.1-arm64"}


@dataclass(frozen=True)
class Entry:
    """A line of the list."""

    test: str
    guests: set[str]
    users: set[str]

    def matches(self, item):
        file, _, function = self.test.partition("::")
        function, _, case = function.removesuffix("]").partition("[")
        return (
            item.path == TESTS / file
            and function in ("", item.originalname)
            and fnmatch.fnmatchcase(item.name.removesuffix("]").partition("[")[2], case or "*")
        )


def read_entries():
    for line in (TESTS / "guest_slice.txt").read_text().splitlines():
        if words := line.partition("#")[0].split():
            limits = set(words[1:])
            if limits - GUESTS - USERS:
                raise pytest.UsageError(f"guest_slice.txt: neither a guest nor a user: {limits - GUESTS - USERS}")
            yield Entry(words[0], limits & GUESTS or GUESTS, limits & USERS or USERS)


def current_user():
    return "root" if os.geteuid() == 0 else "user"


def wanted_entries(config):
    guest = config.getoption("--guest")
    return [entry for entry in read_entries() if not guest or (guest in entry.guests and current_user() in entry.users)]


def needs_bpf(item):
    return item.get_closest_marker("bpf") or (hasattr(item, "callspec") and item.callspec.params.get("engine") == "bpf")


def pytest_addoption(parser):
    parser.addoption("--guest", choices=sorted(GUESTS), help="the guest that this runs in; without it, the whole list")


def pytest_configure(config):
    config.args = list(dict.fromkeys(str(TESTS / entry.test.partition("::")[0]) for entry in wanted_entries(config)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    entries = wanted_entries(config)
    if unmatched := [entry.test for entry in entries if not any(map(entry.matches, items))]:
        raise pytest.UsageError(f"guest_slice.txt: no such test: {' '.join(unmatched)}")
    guest = config.getoption("--guest")
    has_bpf = not guest or (guest in GUESTS_WITH_BPF and current_user() == "root")
    items[:] = [
        item for item in items if any(entry.matches(item) for entry in entries) and (has_bpf or not needs_bpf(item))
    ]


def pytest_sessionfinish(session):
    """What -k selects may all be for the other user, or for another guest."""
    options = session.config.option
    if options.guest and options.keyword and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


def fail_if_skipped(report):
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"a guest must skip nothing: {report.longrepr}"
