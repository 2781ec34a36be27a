"""What the steps of one random sequence share."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from differential.pair import ROOT, Pair
from harness.hive import Fields

T = TypeVar("T")

DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"
VALUES = {
    "string": ["a", "B", "ab", "a b", "a/b", "x=y", "50%", "é", "a:b", "a_b", "it's", "10", "9", "a.b", "[#?]"],
    "int": ["-1", "0", "9", "10", "100"],
    "bigint": ["-5", "9", "10", "5000000000"],
    "date": ["1999-12-31", "2024-01-01", "2024-02-29", "2024-10-09"],
    "timestamp": ["2023-12-31 23:59:59", "2024-01-01 00:00:00", "2024-01-01 09:30:00", "2024-01-01 10:00:00"],
}
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]""")
_TAG = re.compile(r"s\d+e\d+_")


@dataclass
class Target:
    """A table as a call names it, which may be wrongly, and what Hive last said of the real one."""

    catalog: str | None
    database: str
    name: str
    row: Fields
    partitions: list[Fields] = field(default_factory=list)

    @property
    def prefixed(self) -> str:
        return f"@{self.catalog}#{self.database}" if self.catalog else self.database

    @property
    def old(self) -> tuple[str, str]:
        """The first arguments of a call in its old form."""
        return self.prefixed, self.name

    def request(self, table: str = "tblName", database: str = "dbName", catalog: str = "catName") -> Fields:
        """The fields that name it in a request. The clients that have these always name a catalog."""
        return {catalog: self.catalog or "hive", database: self.database, table: self.name}

    @property
    def owning(self) -> Fields:
        """The fields that name it in a partition or in statistics."""
        return {"catName": self.catalog, "dbName": self.database, "tableName": self.name}

    @property
    def keys(self) -> list[Fields]:
        return list(self.row["partitionKeys"])

    @property
    def columns(self) -> list[Fields]:
        return list(self.row["sd"]["cols"])

    def partition_name(self, values: Sequence[str]) -> str:
        names = [*(key["name"] for key in self.keys), "extra"]
        escaped = (_ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", value) for value in values)
        return "/".join(f"{name}={value}" for name, value in zip(names, escaped, strict=False))


class Episode:
    """Its objects' names start with `tag`. Only its seed and Hive's replies decide what it sends."""

    def __init__(self, pair: Pair, seed: int, number: int) -> None:
        self.tag = f"s{seed}e{number}_"
        self.random = random.Random(self.tag)
        self.pair = pair
        self.call = pair.call
        # Hive 2.3's clients name no catalog.
        self.catalog = self.pick([None, None, "hive", "hive", "hive", self.tag + "cat"])
        self.databases = [self.tag + "a", self.tag + "b"]
        self.tables: dict[tuple[str, str], Target] = {}
        self.careful = True
        self._serial = 0
        pair.begin(self.tag, lambda item: any(tag != self.tag for tag in _TAG.findall(repr(item))))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def slip(self, probability: float = 0.06) -> bool:
        """Whether to make a mistake here. A step makes one at most: which of two is reported is anyone's choice."""
        if self.careful or not self.chance(probability):
            return False
        self.careful = True
        return True

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def some(self, choices: Sequence[T], most: int = 3) -> list[T]:
        """At least one, if there is any."""
        return self.random.sample(choices, min(len(choices), self.random.randint(1, most)))

    def maybe(self, value: T, probability: float = 0.5) -> T | None:
        return value if self.chance(probability) else None

    def any_case(self, name: str) -> str:
        return name.upper() if not self.careful and self.chance(0.05) else name

    def fresh(self, stem: str) -> str:
        self._serial += 1
        return f"{stem}{self._serial}"

    def elsewhere(self) -> str:
        return f"{self.pick(['file:', 'file://', ''])}{ROOT}/elsewhere/{self.fresh(self.tag)}"

    def parameters(self) -> dict[str, str]:
        return {key: self.pick(["1", "two", ""]) for key in self.some(["k1", "k2", "Other"]) if self.chance(0.6)}

    def one_of(self, **forms: Sequence[Any]) -> Any:
        """Makes one of the calls, each given as `method=arguments`."""
        method = self.pick(list(forms))
        return self.call(method, *forms[method])

    def prefixed(self, database: str) -> str:
        return f"@{self.catalog}#{database}" if self.catalog else database

    def database(self) -> str:
        return "missing" if self.slip() else self.any_case(self.pick(self.databases))

    def table(self, wanted: Callable[[Target], object] = lambda _: True) -> Target:
        known = list(self.tables.values())
        suitable = [each for each in known if wanted(each)]
        self.careful |= not suitable
        chosen = self.pick(suitable if suitable and not self.slip(0.03) else known)
        database = "missing" if self.slip(0.02) else self.any_case(chosen.database)
        return replace(chosen, database=database, name="missing" if self.slip(0.04) else self.any_case(chosen.name))

    def partitioned(self) -> Target:
        return self.table(lambda each: each.keys)

    def new_values(self, table: Target) -> list[str]:
        values = [DEFAULT_PARTITION if self.chance(0.04) else self.pick(VALUES[key["type"]]) for key in table.keys]
        return self.pick([values[:-1], [*values, "extra"]]) if self.slip(0.04) else values

    def values(self, table: Target) -> list[str]:
        """Mostly those of a partition that exists."""
        if not table.partitions or self.slip(0.15):
            return self.new_values(table)
        return list(self.pick(table.partitions)["values"])

    def partition_name(self, table: Target) -> str:
        return self.spelled(table, self.values(table))

    def spelled(self, table: Target, values: Sequence[str]) -> str:
        name = table.partition_name(values)
        return self.pick(["nonsense", "other=1", name[:1].upper() + name[1:]]) if self.slip() else name

    def partition_names(self, table: Target, most: int = 4) -> list[str]:
        distinct = dict.fromkeys(tuple(self.values(table)) for _ in range(self.random.randint(1, most)))
        return [self.spelled(table, values) for values in distinct]

    def column(self, table: Target) -> Fields:
        if self.slip():
            return {"name": "missing", "type": "bigint"}
        chosen = self.pick(table.columns[:4])
        return {**chosen, "name": self.any_case(chosen["name"])}

    def look_at(self, database: str, name: str) -> None:
        """Reads a table and its partitions, which compares what a write did."""
        key = (database.lower(), name.lower())
        if "missing" in key:
            return
        target = Target(self.catalog, *key, {})
        if reply := self.call("get_table_req", target.request()):
            target.row = {name: value for name, value in reply["table"].items() if name != "id"}
            if target.keys:
                partitions = self.call("get_partitions", *target.old, -1) or []
                target.partitions = sorted(partitions, key=lambda each: each["values"])
            self.tables[key] = target
            locations = (row.get("sd", {}).get("location") for row in [target.row, *target.partitions])
            self.pair.places[key] = [each.partition(f"{ROOT}/")[2] for each in locations if each]
        else:
            self.tables.pop(key, None)
            self.pair.places.pop(key, None)

    def look_again(self, table: Target) -> None:
        self.look_at(table.database, table.name)


Step = Callable[[Episode], None]
