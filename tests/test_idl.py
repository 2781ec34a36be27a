"""idl/thrift against the generated classes in Hive's published jars."""

import re
from functools import cache

import pytest

from harness.idl import Field, Idl, our_idl
from harness.java import SOURCES, classpath_of, compile_java, jars, java
from harness.system import run

pytestmark = pytest.mark.suites

# The artifact that holds the generated classes, and the oldest JDK that loads it.
RELEASES = {
    "2.3.10": ("hive-metastore", 17),
    "3.1.3": ("hive-standalone-metastore", 17),
    "4.0.1": ("hive-standalone-metastore-common", 17),
    "4.2.0": ("hive-standalone-metastore-common", 21),
}
SINCE_3 = ["3.1.3", "4.0.1", "4.2.0"]

# What skep.thrift declares.
OUR_OWN = r"(struct )?Skep[A-Z]|(arguments|result) skep_"

# Structs whose field ids Hive 3 gave another meaning. Each has a twin, `{name}Hive2`, that 2.3 is compared with.
RESHAPED = {"AddDynamicPartitions", "GetOpenTxnsResponse", "InsertEventRequestData", "Table"}

# Every way in which a release differs from the union, besides lacking things, with the reason.
DIFFERENCES = {
    # A string and a binary are the same on the wire, and binary accepts both.
    **{f"{kind}ColumnStatsData 4: type string, not binary": ["2.3.10"] for kind in ("Binary", "Boolean")},
    **{
        f"{kind}ColumnStatsData 5: type string, not binary": ["2.3.10"]
        for kind in ("Date", "Decimal", "Double", "Long", "String")
    },
    # Names are not on the wire.
    "LockComponent 7: name isAcid, not isTransactional": ["2.3.10"],
    "get_partition_names result 1: name o2, not o1": ["2.3.10"],
    # A server cannot tell which release is calling, so exceptions have the newest ids.
    "get_partition_names result 1: type MetaException, not NoSuchObjectException": ["2.3.10"],
    "create_ischema result -1: NoSuchObjectException o2 is missing": ["3.1.3"],
    # Another release leaves these out. A reply must still set them.
    **{f"AddDynamicPartitions {number}: required": SINCE_3 for number in (2, 4, 5)},
    **{f"GetOpenTxnsResponse {number}: required": SINCE_3 for number in (2, 4)},
    "InsertEventRequestData 2: required": SINCE_3,
    "GetValidWriteIdsRequest 2: required": ["3.1.3"],
    "Materialization 2: required": ["4.0.1", "4.2.0"],
}


@cache
def facts(release):
    artifact, jdk = RELEASES[release]
    thrift = jars("!org.apache.thrift:libthrift:0.16.0")
    libraries = jars(
        f"!org.apache.hive:{artifact}:{release}", "!org.apache.thrift:libfb303:0.9.3", "!org.slf4j:slf4j-api:2.0.17"
    )
    classpath = classpath_of([compile_java([SOURCES / "IdlFacts.java"], thrift), *libraries, *thrift])
    idl = Idl()
    members = None
    for line in run([java(jdk), "-XX:TieredStopAtLevel=1", "-cp", classpath, "IdlFacts"]).splitlines():
        match line.split("\t"):
            case ["value", label, number]:
                members[label] = int(number)
            case ["field", number, name, type_, presence, default]:
                members.append(Field(int(number), name, type_, presence == "required", default))
            case ["enum", name]:
                members = idl.enums[name] = {}
            case ["arguments", name]:
                members = idl.arguments[name] = []
            case ["result", name]:
                members = idl.results[name] = []
            case [kind, name]:
                idl.kinds[name] = kind
                members = idl.structs[name] = []
            case _:
                raise AssertionError(line)
    return idl


def our_name(release, struct):
    return f"{struct}Hive2" if release == "2.3.10" and struct in RESHAPED else struct


def field_differences(owner, theirs, ours):
    by_id = {field.id: field for field in ours}
    for field in theirs:
        if not (our := by_id.get(field.id)):
            yield f"{owner} {field.id}: {field.type} {field.name} is missing"
            continue
        for aspect in ("name", "type", "default"):
            published, declared = (getattr(each, aspect) or "none" for each in (field, our))
            if published != declared:
                yield f"{owner} {field.id}: {aspect} {published}, not {declared}"
    required = {field.id for field in theirs if field.required}
    for our in ours:
        if our.required != (our.id in required):
            yield f"{owner} {our.id}: {'not ' if our.required else ''}required"


def differences(release):
    theirs, ours = facts(release), our_idl()
    for name, values in theirs.enums.items():
        for label, number in values.items():
            if ours.enums.get(name, {}).get(label) != number:
                yield f"{name}.{label} = {number}"
    for name, fields in theirs.structs.items():
        if ours.kinds.get(our_name(release, name)) != theirs.kinds[name]:
            yield f"{theirs.kinds[name]} {name} is missing"
        else:
            yield from field_differences(name, fields, ours.structs[our_name(release, name)])
    for name, fields in theirs.arguments.items():
        if name not in ours.arguments or (name in ours.results) != (name in theirs.results):
            yield f"method {name} is missing"
        else:
            yield from field_differences(f"{name}()", fields, ours.arguments[name])
            yield from field_differences(f"{name} result", theirs.results.get(name, []), ours.results.get(name, []))


def members(idl, rename=lambda name: name):
    yield from ((name, label) for name, values in idl.enums.items() for label in values)
    for part, declarations in (("struct", idl.structs), ("arguments", idl.arguments), ("result", idl.results)):
        for name, fields in declarations.items():
            yield (part, rename(name))
            yield from ((part, rename(name), field.id, field.type) for field in fields)


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_differs_only_as_listed(release):
    assert len(facts(release).arguments) > 150
    listed = {difference for difference, releases in DIFFERENCES.items() if release in releases}
    assert set(differences(release)) == listed


def test_everything_in_the_idl_is_in_some_release():
    published = set()
    for release in RELEASES:
        published.update(members(facts(release), lambda name, release=release: our_name(release, name)))
    unpublished = set(members(our_idl())) - published
    assert {member for member in unpublished if not re.match(OUR_OWN, f"{member[0]} {member[1]}")} == set()
