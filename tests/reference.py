"""Slow, plain versions of the kernels, on Python integers. They import nothing of ours."""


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
