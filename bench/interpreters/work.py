"""Three functions with unequal shares, thirty calls deep. Prints the seconds that they took."""

import time


def splits(count: int) -> None:
    for number in range(count):
        f"{number} and {number}".split()


def sorts(count: int) -> None:
    for number in range(count):
        sorted([number, 3, 2, number, 1])


def builds(count: int) -> None:
    for number in range(count):
        {"number": [number], "other": [number]}.clear()


def descends(depth: int) -> None:
    if depth:
        descends(depth - 1)
        return
    for _ in range(100):
        splits(60_000)
        sorts(20_000)
        builds(8_000)


began = time.perf_counter()
descends(30)
print("took", time.perf_counter() - began)
