"""Writes 100 bytes in each of a thread, a forked child, a new program and a mapped file. Each prints its ids."""
import _thread
import mmap
import posix
import sys


def touch(name, data):
    scope = {}
    exec(compile("def %s(data):\n for i in range(100): data[i] = 1" % name, '=a,"b".py', "exec"), scope)
    scope[name](data)
    posix.write(1, b"%s %d %d\n" % (name.encode(), posix.getpid(), _thread.get_native_id()))


def thread():
    touch("in_thread", bytearray(100))
    done.release()


if sys.argv[1] == "again":
    touch("in_program", bytearray(100))
    sys.exit(0)

done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(thread, ())
done.acquire()

with open(sys.argv[1], "r+b") as file:
    mapped = mmap.mmap(file.fileno(), 100)
if posix.fork() == 0:
    touch("in_child", mapped)
    posix.execv(sys.executable, [sys.executable, "-SE", __file__, "again"])
posix.wait()
touch("in_file", mapped)
sys.exit(3)
