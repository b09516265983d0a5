"""Writes every 64th byte of a bytearray once, and prints its address and length."""
import ctypes


def poke(data):
    for i in range(0, len(data), 64):
        data[i] = 1  # the store
    return data


data = bytearray(1 << 16)
address = ctypes.addressof(ctypes.c_char.from_buffer(data))
poke(data)
print("%d %d" % (address, len(data)))
