"""A WSGI application that computes for a few milliseconds, and answers with its process id."""

import os
import time


def render():
    end = time.process_time() + 0.005
    while time.process_time() < end:
        sum(range(2000))
    return str(os.getpid()).encode()


def application(environ, start_response):
    body = render()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
