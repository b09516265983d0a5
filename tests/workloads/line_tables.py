"""Prints as JSON the line tables of some large modules, with the interpreter's own line for each instruction."""
import argparse
import binascii
import decimal
import dis
import inspect
import json
import sys
import tarfile
import types


def all_code(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            for inner in all_code(constant):
                yield inner


def lines_by_instruction(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts, lines = dict(dis.findlinestarts(code)), [code.co_firstlineno]
    for offset in range(len(code.co_code)):
        lines.append(starts.get(offset, lines[-1]))
    return lines[1:]


tables = []
for module in argparse, decimal, inspect, tarfile:
    with open(inspect.getsourcefile(module), "rb") as source:
        for code in all_code(compile(source.read(), "module", "exec")):
            table = code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab
            tables.append([binascii.hexlify(table).decode(), code.co_firstlineno, lines_by_instruction(code)])
sys.stdout.write(json.dumps(tables))  # json.dump does not use the C encoder
