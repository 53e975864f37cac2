"""One invented file whose people have up to twenty badly damaged records each, with many values missing.

    python -m benchmarks.damaged_people OUT [--people 5000] [--noise 1] [--seed 1]

Each record is copied from an earlier one of its person, so errors are inherited and pile up. One person in
five is the brother or son of another.
"""

import argparse
import random
from datetime import date, timedelta
from itertools import combinations
from pathlib import Path

from benchmarks.old_registers import GIVEN, men, word, write_tables

COLUMNS = ["given_name", "surname", "birth_date", "birth_place", "postcode", "sex", "occupation"]
BLANKS = [0.02, 0.1, 0.25, 0.15, 0.25, 0.2, 0.5]


def slipped(rng: random.Random, text: str) -> str:
    at, signs = rng.randrange(len(text)), "0123456789" if text[-1].isdigit() else "abcdefghiklmnoprstuwy"
    return text[:at] + rng.choice([rng.choice(signs), rng.choice(signs), ""]) + text[at + 1 :]


def write_damaged(folder: Path, people: int, *, noise: float = 1, seed: int = 1) -> None:
    """Write a.csv and truth.csv."""
    rng = random.Random(seed)
    towns, trades = ([word(rng) for _ in range(size)] for size in (1500, 300))

    def common(values: list[str]) -> str:
        return values[int(len(values) ** rng.random()) - 1]

    def postcode(town: str) -> str:
        return (
            f"{town[:2]}{rng.randint(1, 20)} {rng.randint(1, 9)}{''.join(rng.choices('abdefghjlnpq', k=2))}"
        )

    def damaged(values: list[str], middle: str) -> list[str]:
        given, surname, born, town, code, sex, trade = values

        def happens(rate: float) -> bool:
            return rng.random() < rate * noise

        if happens(0.15):
            given = rng.choice([*GIVEN.get(given, given).split(), middle or given, given[0]])
        given, surname = (slipped(rng, n) if len(n) > 2 and happens(0.1) else n for n in (given, surname))
        surname = word(rng) if happens(0.04) else surname
        if happens(0.2):
            at = rng.choice([1, 2, 3, 3, 6, 8, 9, 9])
            born = born[:at] + rng.choice("0123456789"[: 3 if at == 8 else 10]) + born[at + 1 :]
        town = common(towns) if happens(0.08) else town
        code = postcode(town) if happens(0.1) else code[:-1] + "x" if happens(0.1) else code
        return [given, surname, born, town, code, sex, common(trades) if happens(0.15) else trade]

    originals: list[list[str]] = []
    rows = []
    for number, (given, middle, surname, _) in enumerate(men(rng, people)):
        born, town = date(1800, 1, 1) + timedelta(rng.randrange(29_000)), common(towns)
        born = born.replace(month=1, day=1) if rng.random() < 0.25 else born
        values = [given, surname, born.isoformat(), town, postcode(town), "male", common(trades)]
        if originals and rng.random() < 0.2:
            kin = rng.choice(originals)
            values[1], values[3] = kin[1], kin[3]
            values[4] = kin[4] if rng.random() < 0.5 else postcode(kin[3])
        originals.append(values)
        copies = [values]
        for _ in range(rng.randrange(20)):
            copies.append(damaged(rng.choice(copies[:3]), middle))
        for copy in copies:
            rows.append(
                (number, ["" if rng.random() < gap else v for v, gap in zip(copy, BLANKS, strict=True)])
            )
    rng.shuffle(rows)
    own: dict[int, list[str]] = {}
    for row, (number, _) in enumerate(rows):
        own.setdefault(number, []).append(f"r{row:07}")
    tables = {
        "a": [["id", *COLUMNS], *([f"r{row:07}", *values] for row, (_, values) in enumerate(rows))],
        "truth": [["id_a", "id_b"], *(pair for ids in own.values() for pair in combinations(ids, 2))],
    }
    write_tables(folder, tables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=5_000)
    parser.add_argument("--noise", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    write_damaged(**vars(parser.parse_args()))
