"""Runs trials in turn, and lays out their figures as Markdown."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from processes import RunError
from trials import Figures

Results = dict[str, list[Figures]]  # for each row, its runs; none if any of them failed


def interleave(trials: Mapping[str, Callable[[], Figures]], repeat: int) -> Results:
    """Takes turns, so that a noisy minute falls on every row alike."""
    results: Results = {name: [] for name in trials}
    pending = dict(trials)
    for turn in range(1, repeat + 1):
        for name, trial in list(pending.items()):
            print(f"  {turn}/{repeat} {name}", file=sys.stderr)
            try:
                results[name].append(trial())
            except RunError as error:
                print(f"  {name} failed: {error}", file=sys.stderr)
                results[name].clear()
                del pending[name]
    return results


@dataclass(frozen=True)
class Column:
    figure: str
    heading: str
    digits: int = 0
    higher_is_better: bool = False

    def ranked(self, runs: list[Figures]) -> list[float]:
        return sorted((run[self.figure] for run in runs), reverse=self.higher_is_better)

    def cell(self, runs: list[Figures]) -> str:
        if not runs:
            return "failed"
        if self.figure not in runs[0]:
            return ""
        texts = [f"{value:,.{self.digits}f}" for value in self.ranked(runs)]
        return f"{texts[0]} ({texts[-1]})" if len(texts) > 1 else texts[0]


@dataclass(frozen=True)
class Goal:
    """A limit on the best figure of one row or, with `against`, on its ratio to that of another."""

    row: str
    column: Column
    limit: float
    against: str | None = None

    def is_measured(self, results: Results) -> bool:
        return all(results.get(row) for row in (self.row, self.against) if row)

    def is_met(self, results: Results) -> bool:
        value = self.column.ranked(results[self.row])[0]
        if self.against:
            value /= self.column.ranked(results[self.against])[0]
        return value >= self.limit if self.column.higher_is_better else value <= self.limit

    def __str__(self) -> str:
        bound = f"at {'least' if self.column.higher_is_better else 'most'} {self.limit:,g}"
        if self.against:
            return f"{self.column.heading.partition(',')[0]}: {bound} times that of `{self.against}`"
        return f"{self.column.heading}: {bound}"


def markdown(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def results_table(results: Results, columns: Sequence[Column]) -> str:
    rows = ([f"`{name}`", *(column.cell(runs) for column in columns)] for name, runs in results.items())
    return markdown(["Tool", *(column.heading for column in columns)], rows)
