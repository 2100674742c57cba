from concurrent.futures import ThreadPoolExecutor

import pytest

from convexreg.cli.tables.overlapping import read_ahead, written_behind


@pytest.fixture
def helper():
    with ThreadPoolExecutor(1) as executor:
        yield executor


def test_reading_ahead_keeps_the_order_and_the_place_of_an_error(helper):
    seen = []
    with pytest.raises(ValueError, match="'three'"):
        seen.extend(read_ahead(helper, map(int, ["0", "1", "2", "three", "4"])))
    assert seen == [0, 1, 2]
    assert list(read_ahead(helper, iter([]))) == []


def test_writing_lags_by_one_text_and_loses_no_error(helper):
    written = []
    with written_behind(helper, str.encode, written.append) as write:
        for text in "abc":
            write(text)
        assert written == [b"a", b"b"]
    assert written == [b"a", b"b", b"c"]
    with pytest.raises(UnicodeError), written_behind(helper, str.encode, written.append) as write:
        write("größe", "ascii")
