"""A native function's samples are split by the kind of instruction that took the time."""

import csv
import sys

from harness import run

KINDS = {
    "packed_division": "vector",
    "scalar_division": "scalar",
    "scalar_integers": "scalar",
    "pointer_chase": "memory",
}


def test_loops_with_known_answers(engine, libloops):
    calls = "; ".join(f"loops.{name}()" for name in KINDS)
    program = f"import ctypes\nloops = ctypes.CDLL('{libloops}')\nfor _ in range(25): {calls}"
    result = run("record", "-r", 8000, "--engine", engine, "-f", "csv", "-o", "-", "--", sys.executable, "-c", program)
    rows = {row["name"]: row for row in csv.DictReader(result.stdout.splitlines())}
    for name, kind in KINDS.items():
        assert int(rows[name][f"self_{kind}"]) > 0.6 * int(rows[name]["self_samples"]), rows[name]
        # pointer_chase fills its table first, with vectors.
        assert kind == "vector" or int(rows[name]["self_vector"]) <= 0.1 * int(rows[name]["self_samples"])
    for row in rows.values():
        classified = sum(int(row[f"self_{kind}"]) for kind in ("vector", "scalar", "memory"))
        assert classified <= (int(row["self_samples"]) if row["kind"] == "native" else 0), row
