from compute.backends import choose_devices


def dice_search(queries, targets, cutoff, top_k, backend="cpu"):
    return choose_devices(backend)[0].search(queries, targets, cutoff, top_k)
