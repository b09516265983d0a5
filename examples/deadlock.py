"""Two transfers that each hold one account and wait for the other, for ever."""

import threading

locks = {"savings": threading.Lock(), "current": threading.Lock()}
both_hold_one = threading.Barrier(2)


def transfer(source: str, target: str) -> None:
    with locks[source]:
        both_hold_one.wait()
        with locks[target]:
            print("done")


threading.Thread(target=transfer, args=("savings", "current"), name="worker", daemon=True).start()
transfer("current", "savings")
