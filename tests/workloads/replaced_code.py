"""Runs two code objects in turn, each made where the other was freed. They differ only far from the end of one part.

Usage: replaced_code.py name|path|lines. `first` calls the one that is marked 1, and `second` the one marked 2.
"""
import marshal
import os
import sys


PADDING = "x" * 300


def serialised(mark):
    part = sys.argv[1]
    name = "f%d%s" % (mark if part == "name" else 0, PADDING)
    path = "p%d%s.py" % (mark if part == "path" else 0, PADDING)
    # The call is on the line 1 + mark.
    body = ["    pass\n", "    pass\n"]
    body[mark - 1 if part == "lines" else 0] = "    work()\n"
    source = "def %s():\n%s%s" % (name, "".join(body), "    later = 0\n" * 200)
    (code,) = [each for each in compile(source, path, "exec").co_consts if hasattr(each, "co_code")]
    return marshal.dumps(code)


def work():
    sum(range(20000))


def first():
    type(work)(marshal.loads(ONE), globals())()


def second():
    type(work)(marshal.loads(TWO), globals())()


ONE, TWO = serialised(1), serialised(2)
end = sum(os.times()[:2]) + 0.08
while sum(os.times()[:2]) < end:
    first()
    second()
