"""For each byte of input, calls in each of the ways that the interpreter links a frame. Runs on 2.7 and 3.x."""
import os


class Box(object):
    def __init__(self): pass
    def __getitem__(self, index): pass

    @property
    def content(self): pass


def inner():
    try:
        yield
    finally:
        Box()


def outer():
    for _ in inner(): yield


def raiser(): raise KeyError
def second(): box[0]
def first(): second()


def wide(x=None):
    """On 3.11 its frame is as long as those of first and second together, and leaves second's remains in place."""
    if x: max(x, x, x, x, x, x, x, x, x, x)
    box[0]


def go_round():
    first()
    wide()
    _ = box.content
    box[0]
    for _ in outer(): pass
    try:
        raiser()
    except KeyError:
        pass


box = Box()
for _ in range(3000): go_round()  # so that the instructions are specialised
while os.write(1, b"\n") and os.read(0, 1): go_round()
