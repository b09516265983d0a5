"""One table of the benchmark, with its method and the goals that pyprof is held to."""

from collections.abc import Callable
from dataclasses import dataclass

from tables import Column, Goal, Results
from tools import Tool

# Takes the samplers that list the section, if any, and the number of repeats.
Measure = Callable[[list[Tool], int], Results]


@dataclass(frozen=True)
class Section:
    name: str  # as the command line and the table of tools have it
    title: str
    method: str
    measure: Measure
    columns: tuple[Column, ...]
    goals: tuple[Goal, ...] = ()
