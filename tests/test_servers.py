"""Pre-forking web servers under load: every worker is in the profile, and no request fails."""

import collections
import contextlib
import http.client
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PATIENCE, WORKLOADS, Recording, children, parse_raw, recording, started

pytestmark = pytest.mark.unsanitized

# These are the costly ones in webapp.py, which together are due 18 samples at this rate.
REQUESTS_PER_WORKER = 6
RATE = 300


def gunicorn(listener, workers):
    return ["gunicorn", "--bind", f"fd://{listener.fileno()}", "--workers", workers, "--preload", "webapp"]


def uwsgi(listener, workers):
    options = ["--plugin", "python3", "--master", "--processes", workers, "--disable-logging", "--module", "webapp"]
    return ["uwsgi", "--http-socket", f"fd://{listener.fileno()}", *options]


@contextlib.contextmanager
def serving(server, workers):
    """Yields the master and its port. Requests wait in the socket's queue until a worker is up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = server(listener, workers)
        if not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]}")
        with started(*command, cwd=WORKLOADS, pass_fds=[listener.fileno()]) as master:
            yield master, listener.getsockname()[1]


def request(port):
    """Returns the id of the worker that answered."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request("GET", "/")
        response = connection.getresponse()
        assert response.status == 200
        return int(response.read())


def load(port, workers):
    """Sends requests until each worker has had its share, and returns how many each answered."""
    answered = collections.Counter()
    with ThreadPoolExecutor(2 * workers) as clients:
        for _ in range(100):
            answered.update(clients.map(request, [port] * 4 * workers))
            if len(answered) == workers and min(answered.values()) >= REQUESTS_PER_WORKER:
                return answered
    raise AssertionError(f"the load did not reach every worker: {answered}")


@pytest.mark.parametrize(("server", "workers"), [(gunicorn, 32), (uwsgi, 4)], ids=["gunicorn", "uwsgi"])
def test_every_worker_is_recorded_and_no_request_fails(engine, tmp_path, server, workers):
    output = tmp_path / "out.txt"
    with serving(server, workers) as (master, port):
        request(port)
        with recording("--engine", engine, "-r", RATE, "--subprocesses", "-p", master.pid, "-o", output) as pyprof:
            answered = load(port, workers)
            pyprof.send_signal(signal.SIGINT)
            print(pyprof.communicate(timeout=PATIENCE)[1])
        assert pyprof.returncode == 0
        assert set(children(master.pid)) == set(answered), "a worker died"

    recorded = Recording(parse_raw(output.read_text()))
    assert recorded.pids("render") == set(answered)
    assert {stack[-2:] for stack in recorded.python_stacks("render")} == {("application", "render")}
