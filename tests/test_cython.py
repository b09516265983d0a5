"""Cython's functions appear once each, under their Python names and at their .pyx lines."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from compiling import compile_library
from harness import WORKLOADS, label_at, name_of, names, record

PYX = WORKLOADS / "shapes.pyx"
# What lies between main() and spin(): each function, and the comment on its line.
CHAINS = [
    [("plain", "# in plain")],
    [("both", "# in both")],
    [("Circle.area", "# in area"), ("Circle.measure", "# in measure")],
    [("Circle.radius.__get__", "# in radius")],
    [("Circle.__getitem__", "# in __getitem__")],
    [("Square.area", "# calls side"), ("Square.area.side", "# in side")],
    [("numbers", "# in numbers")],
    [("fused", "# in fused")],
    [("call_back", "# in call_back"), ("plain", "# in plain")],
]
LABELS = {tuple(label_at(f"geo.shapes.{name}", PYX, text) for name, text in chain) for chain in CHAINS}


def build(folder, optimisation, *cython_options):
    package = folder / "geo"
    package.mkdir()
    (package / "__init__.py").touch()
    shutil.copy(PYX, package)
    subprocess.run(["cython3", *cython_options, "geo/shapes.pyx"], cwd=folder, check=True, capture_output=True)
    compile_library(package / "shapes.c", package / "shapes.so", optimisation, f"-I{sysconfig.get_path('include')}")
    return folder


@pytest.fixture(scope="module")
def unoptimised(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cython"), "-O0")


def profile(folder, *options):
    command = [sys.executable, WORKLOADS / "shapes.py", 40]
    return record("-r", 2000, *options, "--", *command, env=os.environ | {"PYTHONPATH": str(folder)})


def callers_of_spin(recorded):
    spinning = recorded.within("geo.shapes.spin").stacks
    cut = (stack[names(stack).index("main") + 1 : names(stack).index("geo.shapes.spin")] for stack in spinning)
    return {tuple(label for label in chain if name_of(label) != "called_back") for chain in cut}


def test_wrapper_and_body_are_one_frame(unoptimised):
    recorded = profile(unoptimised)
    assert callers_of_spin(recorded) == LABELS
    hot = label_at("geo.shapes.spin", PYX, "# hot")
    assert recorded.within("geo.shapes.spin").share(lambda stack: stack[-1] == hot) > 0.5
    assert "__Pyx_" not in recorded.raw()


def test_inlined_functions_with_line_directives_and_without_the_c(tmp_path):
    build(tmp_path, "-O1", "--line-directives")
    (tmp_path / "geo/shapes.c").unlink()
    # Only the C tells what a generator is called.
    named = {chain for chain in callers_of_spin(profile(tmp_path)) if not chain[0].startswith("__pyx_gb_")}
    assert named == {chain for chain in LABELS if "numbers" not in chain[0]}


def test_c_that_was_generated_anew_gives_no_lines(unoptimised):
    source = unoptimised / "geo/shapes.c"
    original = source.read_text()
    source.write_text(original.replace("\n", "\n\n\n", 1))
    try:
        recorded = profile(unoptimised)
    finally:
        source.write_text(original)
    assert "geo.shapes.spin (shapes.c:" in recorded.raw()
    assert ".pyx" not in recorded.raw()


def test_the_source_is_found_in_full(unoptimised):
    assert f"geo.shapes.spin ({unoptimised}/geo/shapes.pyx:" in profile(unoptimised, "--full-filenames").raw()


def test_native_all_shows_the_c(unoptimised):
    recorded = profile(unoptimised, "--native-all")
    chain = ("__pyx_pw_3geo_6shapes_1plain", "__pyx_pf_3geo_6shapes_plain", "__pyx_f_3geo_6shapes_spin")
    assert any(names(stack)[-3:] == chain for stack in recorded.stacks)
    assert recorded.within("__Pyx_PyObject_CallOneArg").total
