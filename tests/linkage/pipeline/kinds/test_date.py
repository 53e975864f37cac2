import random

import numpy as np
import pyarrow as pa

from linkage.pipeline.clean.survey import Survey
from linkage.pipeline.encode.records import encode
from linkage.pipeline.kinds.date.comparing import Level, levels_of
from linkage.pipeline.shared.bloom import dice_of
from linkage.pipeline.spec import Field, Spec
from tests import reference


def test_dates_reach_the_levels_that_their_digits_give():
    rng = random.Random(1)
    dates = [
        (rng.choice([1969, 1970, 1979]), rng.choice([1, 2, 12]), rng.choice([1, 2, 12, 27]))
        for _ in range(900)
    ]
    pairs = [pair for pair in zip(dates, dates[::-1], strict=True) if pair[0] != pair[1]]
    spec, survey = (
        Spec((Field("d", "date", ("d",), ("d",)),)),
        Survey(0, {"d": {"layout": "ymd", "fillers": []}}),
    )
    a, b = (
        encode(pa.record_batch({"d": ["{}-{}-{}".format(*date) for date in side]}), spec, survey)
        for side in zip(*pairs, strict=True)
    )
    found = [Level(level).name for level in levels_of(a.words, b.words, dice_of(a.parts, b.parts), 0, 0)]
    # Slips are counted from filters, in which two digits now and then share a bit.
    expected = [reference.date_level(*pair) for pair in pairs]
    assert np.mean([x == y for x, y in zip(found, expected, strict=True)]) > 0.85
    assert all(x == y for x, y in zip(found, expected, strict=True) if y in ("SWAPPED", "NEW_YEAR", "MONTH"))
