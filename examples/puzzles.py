"""Small jobs of different kinds, to compare interpreters and compilers on: see compare-nuitka."""

from collections.abc import Iterator


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def escape_time(x: float, y: float) -> int:
    real = imaginary = 0.0
    for step in range(50):
        real, imaginary = real * real - imaginary * imaginary + x, 2.0 * real * imaginary + y
        if real * real + imaginary * imaginary > 4.0:
            return step
    return 50


def mandelbrot(size: int) -> int:
    total = 0
    for row in range(size):
        for column in range(size):
            total += escape_time(3.0 * column / size - 2.0, 2.0 * row / size - 1.0)
    return total


def collatz(n: int) -> Iterator[int]:
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        yield n


class Tally:
    def __init__(self) -> None:
        self.counts: dict[str, int] = {}

    def add(self, word: str) -> None:
        self.counts[word] = self.counts.get(word, 0) + 1


def last_digits(limit: int) -> Tally:
    tally = Tally()
    for start in range(1, limit):
        for n in collatz(start):
            tally.add(str(n)[-2:])
    return tally


def main() -> None:
    print(fibonacci(24), mandelbrot(80), len(last_digits(1000).counts))


if __name__ == "__main__":
    main()
