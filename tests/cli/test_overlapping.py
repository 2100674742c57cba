import pytest

from convexreg.cli.tables.overlapping import read_ahead, written_behind


def test_reading_ahead_keeps_the_order_and_the_place_of_an_error():
    seen = []
    with pytest.raises(ValueError, match="'three'"):
        seen.extend(read_ahead(map(int, ["0", "1", "2", "three", "4"])))
    assert seen == [0, 1, 2]
    assert list(read_ahead(iter([]))) == []


def test_writing_lags_by_one_text_and_loses_no_error():
    written = []
    with written_behind(str.encode, written.append) as write:
        for text in "abc":
            write(text)
        assert written == [b"a", b"b"]
    assert written == [b"a", b"b", b"c"]
    with pytest.raises(UnicodeError), written_behind(str.encode, written.append) as write:
        write("größe", "ascii")
