"""Writes every 64th byte of a bytearray once, and prints its address and length."""
import _ctypes  # ctypes itself takes long to import under Valgrind


def poke(data):
    for i in range(0, len(data), 64):
        data[i] = 1  # the store
    return data


class Char(_ctypes._SimpleCData):
    _type_ = "c"


data = bytearray(1 << 16)
address = _ctypes.addressof(Char.from_buffer(data))
poke(data)
print("%d %d" % (address, len(data)))
