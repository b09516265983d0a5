"""Writes .pyprof files from docs/recording.md alone, so that tests know every number in them."""

import struct
import zlib

import zstandard

STRING, COLUMNS, FACTS, PROGRESS, FRAME, STACKS, PROCESS, THREAD, SAMPLES, SOURCE, MEMORY, NOTE, END = range(1, 14)
BLOCK = 1 << 19
SECOND = 10**9


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        rest = number
        while rest >= 128:
            out.append(rest & 127 | 128)
            rest >>= 7
        out.append(rest)
    return bytes(out)


class Writer:
    """A frame is `name`, in app.py, or a tuple of name, file and line. A file that is not Python's makes it native."""

    def __init__(self, columns=("samples", "cpu"), start=0, duration=10 * SECOND, rate=100, root="/src"):
        self.columns, self.root = list(columns), root
        self.blocks, self.strings, self.frames, self.stacks = [bytearray()], {}, {}, {(): 0}
        self.process_count = self.thread_count = 0
        self.item(COLUMNS, *map(self.string, columns))
        cost = self.columns.index("cpu") if "cpu" in columns else 0
        self.item(FACTS, self.string("made up"), start, rate, 2 ** len(columns) - 1, cost)
        self.item(PROGRESS, duration)

    def item(self, kind, *numbers, data=b""):
        body = varints(*numbers) + data
        if len(self.blocks[-1]) > BLOCK:
            self.blocks.append(bytearray())
        self.blocks[-1] += varints(kind, len(body)) + body

    def string(self, text):
        if text not in self.strings:
            self.item(STRING, data=text.encode())
        return self.strings.setdefault(text, len(self.strings))

    def frame(self, frame):
        if frame not in self.frames:
            name, file, line = (frame, "app.py", 1) if isinstance(frame, str) else frame
            strings = map(self.string, (name, f"{self.root}/{file}", file, ""))
            self.item(FRAME, *strings, line, line, 0 if file.endswith(".py") else 1)
        return self.frames.setdefault(frame, len(self.frames))

    def stack(self, frames):
        if frames not in self.stacks:
            parent = self.stack(frames[:-1])
            self.item(STACKS, len(self.stacks) - 1 - parent, self.frame(frames[-1]))
        return self.stacks.setdefault(frames, len(self.stacks))

    def process(self, pid=10, command="python app.py", rank=None, host="here"):
        ranked = 0 if rank is None else rank + 1
        self.item(PROCESS, self.process_count, pid, 0, self.string(command), self.string(host), ranked)
        self.process_count += 1
        return self.process_count - 1

    def thread(self, process=None, tid=10, name="main"):
        self.item(THREAD, self.thread_count, self.process() if process is None else process, tid, self.string(name))
        self.thread_count += 1
        return self.thread_count - 1

    def sample(self, thread, frames, *amounts, time=None):
        head = (2 * thread,) if time is None else (2 * thread + 1, 2 * (time // 1000))
        self.item(SAMPLES, *head, self.stack(tuple(frames)), 2 ** len(amounts) - 1, *amounts)

    def save(self, path, version=1):
        self.item(END)
        blocks = b"".join(struct.pack("<II", len(block), zlib.crc32(block)) + block for block in self.blocks)
        path.write_bytes(b"PYPROF\r\n" + struct.pack("<I", version) + zstandard.compress(blocks))
        return path


def simple(path, stacks, **options):
    """One thread, with so many samples of 10 ms in each stack."""
    writer = Writer(**options)
    thread = writer.thread()
    for frames, samples in stacks.items():
        writer.sample(thread, frames, *(samples, samples * 10**7)[: len(writer.columns)])
    return writer.save(path)
