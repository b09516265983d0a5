"""Calls in every style, in known numbers, for `pyprof count`. Runs on 2.7 too, and imports only built-in modules."""
import gc
import sys

try:
    import _thread
except ImportError:
    import thread as _thread


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def mapped(i):
    return i


def numbers(n):
    for i in range(n):
        yield i


def raises(i):
    raise ValueError(i)


def passes_on(i):
    raises(i)


class Point(object):
    def __init__(self):
        self.x = 0

    def __getitem__(self, i):
        return i

    @property
    def size(self):
        return 1


def catches():
    while True:
        try:
            yield
        except KeyError:
            pass


if sys.version_info[0] > 2:
    exec("def delegates():\n    yield from catches()")
else:
    delegates = catches


def spin(n):
    for _ in [None] * n:
        for _ in (None,) * 100:
            pass


def single():
    spin(50)


def double():
    spin(100)


def by_line():
    light = [None] * 2000
    heavy = sorted(range(2000))
    return light, heavy


def collects():
    gc.collect(0)


def in_thread(done):
    for i in range(70):
        mapped(i)
    done.release()


def short_lived():
    """Each of these dies before the next is made, which takes over its memory."""
    for i in range(40):
        namespace = {}
        exec(compile("def made_%02d():\n    pass" % i, "made_%02d.py" % i, "exec"), namespace)
        for _ in range(i + 1):
            namespace["made_%02d" % i]()
        namespace.clear()


def main():
    gc.disable()
    collects()
    fib(12)
    list(map(mapped, range(300)))
    for _ in numbers(100):
        pass
    sum(numbers(50))
    numbers(1)
    for made_by_c in map(numbers, [0] * 10):
        list(made_by_c)
    for i in range(200):
        try:
            passes_on(i)
        except ValueError:
            pass
        point = Point()
        point[point.size]
    thrown = delegates()
    next(thrown)
    for _ in range(20):
        thrown.throw(KeyError)
    spin(20)
    single()
    double()
    by_line()
    short_lived()
    done = _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(in_thread, (done,))
    done.acquire()
    return thrown


kept = main()
