"""The field numbers and enum values in Russet's schema headers are those of coremltools.

The comment at the top of src/formats/schema.h gives the form that is parsed here.
"""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from coremltools.proto import Model_pb2

FORMATS = Path(__file__).parents[3] / "src/formats"
HEADERS = [FORMATS / "schema.h", FORMATS / "neural_network/schema.h", FORMATS / "classic/schema.h"]

SCHEMA = re.compile(r"^namespace russet::formats::field \{(.*)^\}", re.MULTILINE | re.DOTALL)
MESSAGE = re.compile(r"namespace (\w+) \{((?:[^{}]|\{[^{}]*\})*)\}")
STATEMENT = re.compile(r"using namespace (\w+);|enum (\w+) \{([^{}]*)\};")
ENUMERATOR = re.compile(r"k(\w+) = (?:(0|[1-9]\d*)|(\w+)::k(\w+))(?:,|\s*$)")


def read_schema():
    bodies = [SCHEMA.search(header.read_text("utf-8"))[1] for header in HEADERS]
    return re.sub(r"//.*", "", "".join(bodies))


def parse_all(pattern, text):
    """The matches of a pattern that must cover the whole text."""
    rest = pattern.sub("", text).strip()
    assert not rest, f"cannot parse {rest!r}"
    return pattern.findall(text)


def parse(schema):
    """Returns {message: {name: (enum, number)}}."""
    messages = {}
    for message, body in parse_all(MESSAGE, schema):
        assert message not in messages, f"{message} is stated twice"
        entries = messages[message] = {}
        for base, enum, enumerators in parse_all(STATEMENT, body):
            if base:
                entries.update(messages[base])
            for name, number, other, other_name in parse_all(ENUMERATOR, enumerators):
                assert name not in entries, f"{message}::k{name} is stated twice"
                entries[name] = (enum, int(number) if number else messages[other][other_name][1])
    return messages


def key(name):
    return name.replace("_", "").lower()


def core_ml_messages():
    """The descriptor of every message that a model can hold, by key."""
    found = defaultdict(list)
    pending = [Model_pb2.Model.DESCRIPTOR]
    while pending:
        message = pending.pop()
        if message not in found[key(message.name)]:
            found[key(message.name)].append(message)
            pending += [field.message_type for field in message.fields if field.message_type]
    return found


def only(candidates, what):
    assert len(candidates) == 1, f"{what} has {len(candidates)} matches in coremltools"
    return next(iter(candidates))


def check(schema):
    known = core_ml_messages()
    for message, entries in parse(schema).items():
        descriptor = only(known[key(message)] or known[key(message + "LayerParams")], message)
        enums = {field.enum_type for field in descriptor.fields if field.enum_type}
        for name, (enum, number) in entries.items():
            if enum == "Field":
                members = descriptor.fields
            else:
                members = only([e for e in enums if e.name == enum], f"{message}::{enum}").values
            entry = f"{message}::k{name}"
            expected = only([m.number for m in members if key(m.name) == key(name)], entry)
            assert number == expected, f"{entry} is {number}, not {expected}"


def test_every_number_is_that_of_coremltools():
    check(read_schema())


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("kMlProgram = 502", "kMlProgram = 503", "model::kMlProgram is 503, not 502"),
        ("kGamma = 15, kBeta = 16", "kGamma = 16, kBeta = 15", "batchnorm::kGamma is 16, not 15"),
        ("kRgb = 20, kBgr = 30", "kRgb = 30, kBgr = 20", "kRgb is 30, not 20"),
        ("clamped_relu::kAlpha", "clamped_relu::kBeta", "clip::kMinVal is 2, not 1"),
        ("using namespace gather;", "using namespace slice_by_size;", "axis::kSize has 0 matches"),
        ("kLocalSize", "kSize", "lrn::kSize has 0 matches"),
        ("enum GeluMode", "enum Mode", "gelu::Mode has 0 matches"),
        ("namespace lrn", "namespace local_norm", "local_norm has 0 matches"),
        ("namespace lrn", "namespace gelu", "gelu is stated twice"),
        ("kLocalSize = 3", "kLocalSize", "cannot parse"),
        ("kLocalSize = 3", "kLocalSize = 2 + 1", "cannot parse"),
        ("namespace lrn", "constexpr int kAxis = 1; namespace lrn", "cannot parse"),
    ],
)
def test_a_wrong_or_unknown_entry_fails(right, wrong, complaint):
    schema = read_schema()
    assert schema.count(right) == 1
    with pytest.raises(AssertionError, match=complaint):
        check(schema.replace(right, wrong))
