"""Slow, plain versions of the kernels, on Python integers. They import nothing of ours."""

import itertools
import math


def as_integer(words):
    return sum(int(word) << 64 * place for place, word in enumerate(words))


def dice(a, b):
    total = a.bit_count() + b.bit_count()
    return 20_000 * (a & b).bit_count() // total if total else 0


def dice_search(queries, targets, cutoff, top_k):
    """A list of (query, target, score), ordered by query, falling score, then target."""
    targets = [as_integer(target) for target in targets]
    hits = []
    for row, query in enumerate(map(as_integer, queries)):
        scored = [(row, target, dice(query, bits)) for target, bits in enumerate(targets)]
        good = [hit for hit in scored if hit[2] >= cutoff]
        hits += sorted(good, key=lambda hit: (-hit[2], hit[1]))[:top_k]
    return hits


def weighted_score(query, target, weights, least=0, swap=None):
    """The score of two filters, each a sequence of parts."""
    query, target = [as_integer(part) for part in query], [as_integer(part) for part in target]
    dices = {part: dice(a, b) for part, (a, b) in enumerate(zip(query, target, strict=True)) if a and b}
    if swap and all(part in dices for part in swap):
        i, j = swap
        crossed = {i: dice(query[i], target[j]), j: dice(query[j], target[i])}
        if crossed[i] + crossed[j] > dices[i] + dices[j]:
            dices |= crossed
    total = sum(int(weights[part]) * value for part, value in dices.items())
    return total // max(sum(int(weights[part]) for part in dices), least, 1)


def likelihood_ratio(model, kind, levels, ratios):
    """Of one pair under one class, against strangers. Level 0 is missing."""
    return math.prod(
        model["alike"][aspect][level][kind] * ratio + model["chance"][aspect][kind]
        for aspect, (level, ratio) in enumerate(zip(levels, ratios, strict=True))
        if level
    )


def explain_record(model, candidates):
    """The record's likelihood, and for each candidate the chance of each class, by listing every story.

    A candidate is (levels, ratios). Classes 0 to 2 are the person, 3 to 5 relatives, and 6 a stranger.
    """
    total, chances = 0, [[0] * 7 for _ in candidates]
    for story in itertools.product(range(7), repeat=len(candidates)):
        weight, records = math.exp(-sum(model["shares"][3:])), sum(kind < 3 for kind in story)
        if records:  # Any one of them may be the first, and the rest are copies.
            weight *= (
                model["present"] * records * math.exp(-model["copies"]) * model["copies"] ** (records - 1)
            )
        else:
            weight *= 1 - model["present"]
        for kind, candidate in zip(story, candidates, strict=True):
            if kind < 6:
                weight *= (
                    model["shares"][kind] * likelihood_ratio(model, kind, *candidate) / model["population"]
                )
        total += weight
        for place, kind in enumerate(story):
            chances[place][kind] += weight
    return total, [[weight / total for weight in each[:6]] for each in chances]


def date_level(one, other):
    """How two unequal (year, month, day) differ, by the name of the level."""
    digits = [f"{year % 100:02}{month:02}{day:02}" for year, month, day in (one, other)]
    wrong, equal = (
        sum(x != y for x, y in zip(*digits, strict=True)),
        [x == y for x, y in zip(one, other, strict=True)],
    )
    if equal[0] and one[1:] == other[:0:-1]:
        return "SWAPPED"
    if equal[0] and (1, 1) in (one[1:], other[1:]):
        return "NEW_YEAR"
    if sum(equal) == 2:
        piece = ["YEAR", "MONTH", "DAY"][equal.index(False)]
        return piece + "_SLIP" * (wrong == 1 and piece != "MONTH")
    return "TWO_SLIPS" if wrong == 2 and any(equal) else "SAME_YEAR" if equal[0] else "DIFFERENT"


def group_ratio(model, kind, pairs, changing, firmness):
    """Of two groups under one class. A pair of their members is (levels, ratios)."""
    total = 1
    for aspect, changes in enumerate(changing):
        factors = [
            model["alike"][aspect][levels[aspect]][kind] * ratios[aspect] + model["chance"][aspect][kind]
            for levels, ratios in pairs
            if levels[aspect]
        ]
        if factors and (changes or len(factors) == 1):
            total *= sum(factors) / len(factors)
        elif factors:
            mean = math.prod(factors) ** (1 / len(factors))
            total *= mean**firmness if mean < 1 else mean
    return total
