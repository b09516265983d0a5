"""A WSGI application that answers with its process id. Each worker computes for its first requests, and then waits."""

import itertools
import os
import time

COSTLY_REQUESTS = 6
SECONDS = 0.01
served = itertools.count()


def render():
    end = time.process_time() + SECONDS
    while time.process_time() < end:
        sum(range(2000))


def application(environ, start_response):
    if next(served) < COSTLY_REQUESTS:
        render()
    else:
        time.sleep(5 * SECONDS)
    body = str(os.getpid()).encode()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
