"""The partition filter language."""

import itertools
import operator

import pytest

from harness.hive import refused
from harness.hive_tables import create_view
from harness.thrift import Client

DEFAULT = "__HIVE_DEFAULT_PARTITION__"
WORDS = ["a", "A", "ab", "a.b", "a_b", "a%b", "axb", "a/b", "b", "it's", "(a)", "é", "\U0001f41d", "a b"]
NUMBERS = [-(2**63), -10, -9, 0, 9, 10, 2**63 - 1]
OPERATORS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
TOO_DEEP = pytest.param("(" * 100_000 + "n = 9" + ")" * 100_000, id="deep")


@pytest.fixture(scope="module")
def select(skep):
    with Client(skep.thrift_port) as client:
        create_view(client, "default", "words", ["s string"], [[word] for word in WORDS])
        create_view(client, "default", "pairs", ["n bigint", "s string"], itertools.product([*NUMBERS, DEFAULT], "ab"))

        def matching(name, text):
            found = [each["values"] for each in client.get_partitions_by_filter("default", name, text, -1)]
            assert client.get_num_partitions_by_filter("default", name, text) == len(found)
            return sorted("/".join(values) for values in found)

        yield matching


@pytest.mark.parametrize(
    ("old", "new", "matches"),
    [
        ("a.*", "a%", [word for word in WORDS if word.startswith("a")]),
        (".*b", "%b", [word for word in WORDS if word.endswith("b")]),
        (".*/.*", "%/%", ["a/b"]),
        (".*'.*", "%'%", ["it's"]),
        ("(a.*", "(a%", ["(a)"]),
        (".*", "%", WORDS),
    ],
)
def test_like_takes_the_wildcards_of_old_and_new_clients(select, old, new, matches):
    assert select("words", f's like "{old}"') == select("words", f's like "{new}"') == sorted(matches)


@pytest.mark.parametrize("symbol", OPERATORS)
def test_strings_compare_by_code_point_whatever_their_escaping(select, symbol):
    for bound in WORDS:
        expected = sorted(word for word in WORDS if OPERATORS[symbol](word, bound))
        assert select("words", f's {symbol} "{bound}"') == expected, bound


@pytest.mark.parametrize("symbol", OPERATORS)
def test_numbers_compare_as_numbers_and_the_default_partition_as_null(select, symbol):
    for bound in NUMBERS:
        expected = sorted(f"{number}/b" for number in NUMBERS if OPERATORS[symbol](number, bound))
        assert select("pairs", f"n {symbol} {bound} and s = 'b'") == expected, bound


def test_overlapping_alternatives_give_each_partition_once(select):
    text = "(n between 0 and 9 or n = 9 or (n) in (9, 10)) and s = 'a' or n = 9"
    assert select("pairs", text) == ["0/a", "10/a", "9/a", "9/b"]


def test_a_long_chain_of_alternatives_is_answered(select):
    """Spark writes an IN list of up to 1,000 values so."""
    chain = " or ".join(f"n = {number}" for number in range(5, 5005))
    assert select("pairs", f"({chain}) and s = 'a'") == ["10/a", "9/a"]


def test_a_literal_is_only_text(select):
    assert select("words", """s = "a' or '1' = '1" """) == []
    assert select("words", 's = "a%b"') == ["a%b"]


@pytest.mark.parametrize(
    "text",
    ["n =", "(n = 1", "n = 1 or", "n ~ 1", "missing = 1", "n = 'x'", "s = 'open", "n = 99999999999999999999", TOO_DEEP],
)
def test_a_bad_filter_costs_only_its_request(select, text):
    with refused("Meta"):
        select("pairs", text)
    assert select("pairs", "n = 9") == ["9/a", "9/b"]
