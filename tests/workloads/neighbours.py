"""Works in `connect` for so many CPU seconds. The lines that no output may hold are marked in capitals."""

import sys
import time

API_KEY = "UNSAMPLED setting"


def before():
    return "UNSAMPLED function before"


class Client:
    default = "UNSAMPLED attribute"

    @staticmethod
    def connect(
        seconds,
    ):
        def unused():
            return "UNSAMPLED function inside"

        end = time.process_time() + seconds
        print(flush=True)
        while time.process_time() < end:
            sum(range(1000))
        return bytes(1 << 22)

    def unrelated(self):  # UNSAMPLED
        return "UNSAMPLED function after"


kept = Client.connect(float(sys.argv[1]))
