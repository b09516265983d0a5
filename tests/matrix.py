"""Chooses which of a test's interpreters and engines run. The choice changes with each commit."""

import contextlib
import random

from harness import EXACT_ENGINES, ROOT, run_command


def commit_seed():
    """The start of the commit's hash, or a fixed seed outside a git checkout."""
    with contextlib.suppress(FileNotFoundError):
        return run_command("git", "-C", ROOT, "rev-parse", "HEAD").stdout[:8] or "0"
    return "0"


def thin_out(cases, seed, sanitized):
    """Of one test's cases, keeps half of a long list of interpreters, with one engine each."""
    pythons = list(dict.fromkeys(case.callspec.params["python"] for case in cases))
    offset = random.Random(f"{seed} {cases[0].originalname}").getrandbits(32)
    halves = len(pythons) > 8 and not cases[0].get_closest_marker("every_interpreter")
    kept = []
    for case in cases:
        parameters = case.callspec.params
        place = pythons.index(parameters["python"]) + offset
        engine = EXACT_ENGINES.index(parameters["engine"]) if parameters.get("engine") in EXACT_ENGINES else None
        if sanitized:  # one interpreter for each engine
            keeps = (place + (engine or 0)) % len(pythons) == 0
        elif halves:
            keeps = place % 2 == 0 and engine in (None, place // 2 % 2)
        else:
            keeps = len(pythons) <= 2 or engine in (None, place % 2)
        if keeps:
            kept.append(case)
    return kept
