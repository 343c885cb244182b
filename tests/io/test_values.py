import numpy as np
import pandas as pd
import pytest

from scalenet.io.values import parse_dates, parse_numbers

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "1e3", None, "NA", "-"], [1.5, 1000, NAN, NAN, NAN]),
        (["1,5", "1.234,5", "1.000"], [1.5, 1234.5, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1\N{NO-BREAK SPACE}234", "1'000"], [1234, 1000]),
        (["$5", "7 €", "12%", "(3)", "\N{MINUS SIGN}2", "+4"], [5, 7, 12, -3, -2, 4]),
        (["TRUE", "no", "Yes", None], [1, 0, 1, NAN]),
    ],
)
def test_numbers(cells, expected):
    parsed = parse_numbers(pd.Series(cells, dtype="str"))
    np.testing.assert_array_equal(parsed.values, expected)
    assert not parsed.unreadable.any()
    assert not parsed.ambiguous


def test_an_ambiguous_mark_follows_the_preference():
    cells = pd.Series(["1,250", "3"])
    assert parse_numbers(cells).ambiguous
    assert [parse_numbers(cells, mark).values[0] for mark in ".,"] == [1250, 1.25]


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "1970-02-13"],
        ["1970-01-02T01:00:00+01:00", "1970-02-13 00:00"],
        ["02/01/1970", "13/02/1970"],
        ["1/2/1970", "2/13/1970"],
        ["02.01.1970", "13.02.1970"],
        ["2 Jan 1970", "13 Feb 1970"],
        ["January 2, 1970", "February 13, 1970"],
        pd.to_datetime(["1970-01-02", "1970-02-13"]),
    ],
)
def test_dates(cells):
    parsed = parse_dates(pd.Series(cells))
    assert (parsed.values.tolist(), parsed.ambiguous) == ([1, 43], False)


def test_dates_that_read_both_ways_say_so():
    assert parse_dates(pd.Series(["01/02/2024", "03/04/2024"])).ambiguous
