"""A small web service with two faults, and a child process that keeps it busy: something to attach to."""

import difflib
import json
import keyword
import os
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WORDS = [first + second for first in keyword.kwlist for second in keyword.kwlist[:8]]
stock_lock = threading.Lock()


def suggest(word: str) -> list[str]:
    return difflib.get_close_matches(word, WORDS)


def query_stock(word: str) -> int:
    time.sleep(0.004)  # stands for a round trip to a database
    return len(word)


def list_stock(words: list[str]) -> dict[str, int]:
    with stock_lock:
        return {word: query_stock(word) for word in words}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.dumps(list_stock(suggest(self.path[1:]))).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def send_requests(port: int, server: int) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while os.getppid() == server:
        try:
            opener.open(f"http://127.0.0.1:{port}/whileassert", timeout=5).read()
        except OSError:
            time.sleep(0.1)


def main() -> None:
    server, pid = ThreadingHTTPServer(("127.0.0.1", 0), Handler), os.getpid()
    if os.fork():
        server.serve_forever()
    server.server_close()
    send_requests(server.server_port, pid)


main()
