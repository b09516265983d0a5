"""A threaded server. It prints its port, and answers each number with a digest that takes calls and memory to find."""
import hashlib
import socket
import sys
import threading


def pieces(number):
    for i in range(20):
        yield str(number + i).encode() * (40 * i)


def digest(number):
    return hashlib.sha1(b"".join(sorted(pieces(number)))).hexdigest()


def serve(connection):
    for line in connection.makefile("rb", 0):
        connection.sendall(digest(int(line)).encode() + b"\n")
    connection.close()


if __name__ == "__main__":
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(64)
    print(listener.getsockname()[1])
    sys.stdout.flush()
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0],)).start()
