"""Streams checksummed blocks through a pipe and two sockets, each with one call, until its input ends.

For each line of input it waits for all streams to move on, and prints how many calls were short and blocks wrong.
"""
import json
import os
import socket
import sys
import threading
import zlib

SIZE = 1 << 19
seen = {"short": 0, "wrong": 0}
streams = []


def block_for(number):
    body = number.to_bytes(4, "little") * (SIZE // 4 - 1)
    return body + zlib.crc32(body).to_bytes(4, "little")


def send_all(send):
    for number in range(1 << 32):
        if send(block_for(number)) != SIZE:
            seen["short"] += 1


def receive_all(receive, moved_on):
    for number in range(1 << 32):
        block = receive()
        if block[:4] != number.to_bytes(4, "little") or block[-4:] != zlib.crc32(block[:-4]).to_bytes(4, "little"):
            seen["wrong"] += 1
        moved_on.set()


def stream(send, receive):
    streams.append(threading.Event())
    threading.Thread(target=send_all, args=(send,), daemon=True).start()
    threading.Thread(target=receive_all, args=(receive, streams[-1]), daemon=True).start()


reader, writer = os.pipe()
pipe = os.fdopen(reader, "rb")
near, far = socket.socketpair()
stream(lambda block: os.write(writer, block), lambda: pipe.read(SIZE))
stream(near.send, lambda: far.recv(SIZE, socket.MSG_WAITALL))
stream(lambda block: far.sendmsg([block[:1000], block[1000:]]), lambda: near.recvmsg(SIZE, 0, socket.MSG_WAITALL)[0])
print("ready", flush=True)
for _ in sys.stdin:
    for moved_on in streams:
        moved_on.clear()
        moved_on.wait()
    print(json.dumps(seen), flush=True)
os._exit(0)
