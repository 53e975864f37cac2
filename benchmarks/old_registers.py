"""Two invented registers of one generation of men, as hard as those that historians link.

    python -m benchmarks.old_registers OUT [--people 40000] [--noise 1] [--overlap 0.5] [--seed 1]

A record has a name and a birth year, and nothing else. Few given names serve most men. Clerks abbreviate
them, spell surnames by ear, and work the year out from a stated age.
"""

import argparse
import csv
import random
from itertools import accumulate
from pathlib import Path

GIVEN = {
    "John": "Jno Jack", "William": "Wm Willm Will", "James": "Jas Jim", "George": "Geo", "Charles": "Chas",
    "Thomas": "Thos Tom", "Henry": "Hy Harry", "Joseph": "Jos Joe", "Samuel": "Saml Sam", "David": "Davd",
    "Edward": "Edwd Ed", "Robert": "Robt", "Jacob": "Jake", "Daniel": "Danl Dan", "Peter": "Pete",
    "Andrew": "Andw", "Benjamin": "Benj Ben", "Michael": "Michl Mike", "Frederick": "Fredk Fred",
    "Francis": "Frank", "Isaac": "Ike", "Richard": "Richd Dick", "Patrick": "Patk Pat", "Lewis": "Louis",
    "Alexander": "Alexr Alex", "Albert": "Bert", "Martin": "Mart", "Alfred": "Alf", "Abraham": "Abm Abram",
    "Stephen": "Steven", "Philip": "Phil", "Christian": "Chris", "Nathaniel": "Nathl Nathan",
    "Jeremiah": "Jerry", "Matthew": "Mathw", "Nicholas": "Nick", "Timothy": "Tim", "Ebenezer": "Eben",
}  # fmt: skip
STARTS = "b br c ch cl d f fl g gr h j k l m mc n p ph r s sh st t th w wh"
ENDS = "ll nn ck rd ng tt rs ld ns ght mp tch"
SUFFIXES = ["", "", "", "er", "son", "ton", "ley", "man", "s", "ford", "ett", "ing"]
BY_EAR = [
    ("ll", "l"), ("nn", "n"), ("tt", "t"), ("ck", "k"), ("ph", "f"), ("ey", "y"), ("ee", "ea"), ("c", "k"),
    ("man", "mann"), ("son", "sen"), ("er", "ar"), ("i", "y"), ("ou", "ow"), ("a", "e"), ("o", "u"),
    ("e", "i"),
]  # fmt: skip
Man = tuple[str, str, str, int]


def word(rng: random.Random) -> str:
    vowel = rng.choice(["a", "e", "i", "o", "u", "ee", "ou"])
    return (rng.choice(STARTS.split()) + vowel + rng.choice(ENDS.split()) + rng.choice(SUFFIXES)).title()


def men(rng: random.Random, count: int) -> list[Man]:
    def zipf(values: list[str], offset: int) -> list[str]:
        weights = list(accumulate(1 / (rank + offset) for rank in range(len(values))))
        return rng.choices(values, cum_weights=weights, k=count)

    given = zipf([*GIVEN, *(word(rng) for _ in range(400))], 1)
    middle = [name if rng.random() < 0.45 else "" for name in zipf([*GIVEN], 8)]
    surnames = zipf([word(rng) for _ in range(count)], 25)
    years = [1846 - min(int(rng.expovariate(1 / 8)), 40) for _ in range(count)]
    return list(zip(given, middle, surnames, years, strict=True))


def recorded(rng: random.Random, man: Man, noise: float) -> list[str]:
    given, middle, surname, year = man

    def happens(rate: float) -> bool:
        return rng.random() < rate * noise

    def misspelt(name: str) -> str:
        if happens(0.09) and (ways := [way for way in BY_EAR if way[0] in name]):
            name = name.replace(*rng.choice(ways), 1)
        if happens(0.04):  # a letter misread by whoever transcribed the page
            at = rng.randrange(len(name))
            name = name[:at] + rng.choice("aeilmnorstu") + name[at + 1 :]
        return name

    if middle and happens(0.02):
        given, middle = middle, given
    if given in GIVEN and happens(0.15):
        given = rng.choice(GIVEN[given].split())
    elif happens(0.03):
        given = given[0]
    elif rng.random() < 0.3:
        given = misspelt(given)
    year += rng.choice([-1, 1]) * (happens(0.25) + happens(0.08) + happens(0.03) * rng.randint(1, 6))
    middle = "" if happens(0.2) else middle[: 1 if rng.random() < 0.9 else None]
    return [given, middle, misspelt(surname), "" if happens(0.02) else str(year)]


def write_registers(
    folder: Path, people: int, *, noise: float = 1, overlap: float = 0.5, seed: int = 1
) -> None:
    """Write a.csv, b.csv and truth.csv. B is half the size of A, and `overlap` of it is in A."""
    rng = random.Random(seed)
    shared, everyone = round(people / 2 * overlap), men(rng, people * 3 // 2)
    header = ["id", "given_name", "middle_name", "surname", "birth_year"]
    rows = {"a": range(people), "b": range(people - shared, people * 3 // 2 - shared)}
    tables = {
        side: [header, *([f"{side}{n}", *recorded(rng, everyone[n], noise)] for n in numbers)]
        for side, numbers in rows.items()
    }
    tables["truth"] = [["id_a", "id_b"], *([f"a{n}", f"b{n}"] for n in range(people - shared, people))]
    write_tables(folder, tables)


def write_tables(folder: Path, tables: dict[str, list[list[str]]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=40_000)
    parser.add_argument("--noise", type=float, default=1)
    parser.add_argument("--overlap", type=float, default=0.5)
    parser.add_argument("--seed", type=int, default=1)
    write_registers(**vars(parser.parse_args()))
