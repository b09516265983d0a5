"""Hardly ever has the same stack twice, yet each can be checked: it ends in `odd` if it has turned left so often."""

import random
import threading
import time

TURNS = 200


def odd():
    for _ in range(10000):
        pass


def even():
    for _ in range(10000):
        pass


def left(turns, lefts):
    random.choice([left, right])(turns + 1, lefts + 1) if turns < TURNS else (even if lefts % 2 else odd)()


def right(turns, lefts):
    random.choice([left, right])(turns + 1, lefts) if turns < TURNS else (odd if lefts % 2 else even)()


def sleeper():
    print(flush=True)
    time.sleep(1000)


threading.Thread(target=sleeper, name="still", daemon=True).start()
while True:
    right(0, 0)
