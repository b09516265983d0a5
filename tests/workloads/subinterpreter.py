"""Spins in a subinterpreter, on a thread that entered it from the main interpreter."""

import os
import sys
import threading

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

import busy


def enter():
    folder = os.path.dirname(os.path.abspath(busy.__file__))
    code = "import sys; sys.path.append(%r); import busy; busy.spin('inner', %s)" % (folder, sys.argv[1])
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, code)
    interpreters.destroy(interpreter)


thread = threading.Thread(target=enter)
thread.start()
thread.join()
busy.spin("outer", sys.argv[1])
