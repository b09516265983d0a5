"""Leaves known blocks behind, through allocators.c and in Python. Usage: allocating.py LIB. Runs on 2.7 and 3.x."""
import ctypes
import sys
import threading

lib = ctypes.CDLL(sys.argv[1])
held = []


def each_allocator():
    for name in ("malloc", "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc", "memalign", "valloc",
                 "pvalloc", "strndup", "failed_realloc", "mmap", "partial_munmap", "mremap"):
        getattr(lib, "by_" + name)()
    lib.tidy()
    assert lib.keeps_errno()


def py_gen():
    yield lib.in_aligned_frame(100)


def py_inner():
    for _ in py_gen():
        pass


def py_outer():
    lib.call_back(ctypes.CFUNCTYPE(None)(py_inner))


def in_thread():
    for _ in range(50):
        lib.by_calloc()


def short_lived_code():
    """Each function dies before the next is born, mostly at the same address."""
    for number in range(100):
        scope = {"lib": lib}
        exec(compile("def f%d(): lib.scatter(%d)" % (number, number + 1), "made%d.py" % number, "exec"), scope)
        scope.pop("f%d" % number)()


def by_dlsym():
    ctypes.CDLL(None).malloc(1234)


def spike():
    return len(bytearray(30000000))


def hold():
    held.append(bytearray(3000000))


spike()
each_allocator()
py_outer()
threads = [threading.Thread(target=in_thread) for _ in range(4)]
for thread in threads:
    thread.start()
lib.run_native_threads()
for thread in threads:
    thread.join()
short_lived_code()
by_dlsym()
lib.allocate_in_handler()
assert lib.allocate_after_bare_fork() == 0
hold()
