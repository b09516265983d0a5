"""Greenlets that burn CPU. Each starts deep inside another, so that older eval calls stay on its C stack."""

import sys

import greenlet


def spin():
    total = 0
    for number in range(20000):
        total += number
    return total


def through_c(function, *arguments):
    return max([0], key=lambda _: function(*arguments))


def child_work():
    while True:
        through_c(spin)
        greenlet.getcurrent().parent.switch()


def child_root():
    child_work()


def descend(depth, function):
    return through_c(descend, depth - 1, function) if depth else function()


def parent_work():
    spin()


def parent_root():
    child = greenlet.greenlet(child_root)
    descend(3, child.switch)
    print("ready", flush=True)
    while True:
        parent_work()
        child.switch()


def with_gevent():
    import gevent

    def serve():
        while True:
            through_c(spin)
            gevent.sleep(0)

    workers = [gevent.spawn(serve) for _ in range(3)]
    descend(3, gevent.sleep)
    print("ready", flush=True)
    gevent.joinall(workers)


with_gevent() if sys.argv[1:] == ["gevent"] else parent_root()
