"""Compares Russet's op definitions with coremltools' own.

They are read from tests/ops/signatures.md, which a C++ test keeps equal to the registry.
"""

import re
from pathlib import Path
from typing import NamedTuple

import coremltools as ct
import pytest
from coremltools.converters.mil.mil import types
from coremltools.converters.mil.mil.input_type import TensorInputType, TupleInputType
from coremltools.converters.mil.mil.ops.registry import SSAOpRegistry

TARGETS = ["iOS15", "iOS16", "iOS17", "iOS18", "iOS26"]
# Files hold these, though the converter has no core op for them.
FILE_ONLY_OPS = {"write_state"}


class Parameter(NamedTuple):
    optional: bool
    const: bool
    types: set


def read_table():
    """Op -> OS -> parameter name -> Parameter."""
    table = {}
    page = (Path(__file__).parents[2] / "ops" / "signatures.md").read_text()
    for op, target, inputs in re.findall(r"^\| `(\w+)` \| (iOS\d+) \| (.*) \|$", page, re.M):
        table.setdefault(op, {})[target] = {
            name: Parameter(bool(optional), bool(const), set(words.split()))
            for name, optional, const, words in re.findall(
                r"`(\w+)(?:\.\.\.)?([?=][^`]*)?` (const )?([\w ]+)", inputs
            )
        }
    return table


TABLE = read_table()


def russet_ops(target):
    return {
        op: versions[max(since for since in versions if since <= target)]
        for op, versions in TABLE.items()
        if min(versions) <= target and op not in FILE_ONLY_OPS
    }


def apple_ops(target):
    version = getattr(ct.target, target)
    return {
        op: versions[max(since for since in versions if since <= version)]
        for op, versions in SSAOpRegistry.core_ops.items()
        if min(versions) <= version and not op.startswith("_")
    }


def paired_parameters(target):
    """Yields a label, Apple's op, its parameter and Russet's."""
    ours = russet_ops(target)
    for op, definition in apple_ops(target).items():
        for name, theirs in public_inputs(definition).items():
            if name in ours.get(op, {}):
                yield f"{op}.{name}", definition, theirs, ours[op][name]


def public_inputs(definition):
    return {k: v for k, v in definition.input_spec.input_types.items() if not k.startswith("_")}


def allows(parameter, dtype):
    name = types.builtin_to_string(dtype)
    classes = {"any"} if name == "bool" else set()
    if name not in ("bool", "string"):
        classes = {"any", "number", "float" if name.startswith("fp") else "int"}
    return bool(parameter.types & (classes | {name}))


@pytest.mark.parametrize("target", TARGETS)
class TestAgainstCoremltools:
    def test_the_same_ops_exist(self, target):
        assert set(russet_ops(target)) == set(apple_ops(target))

    def test_parameters_have_the_same_names(self, target):
        ours = {(op, name) for op, inputs in russet_ops(target).items() for name in inputs}
        theirs = {(op, name) for op, it in apple_ops(target).items() for name in public_inputs(it)}
        # In a file, a constant's value is an attribute.
        assert ours == theirs - {("const", "val")}

    def test_the_same_parameters_are_optional(self, target):
        pairs = paired_parameters(target)
        assert [label for label, _, theirs, ours in pairs if theirs.optional != ours.optional] == []

    def test_the_same_parameters_are_const(self, target):
        # A tuple has no such flag: the op's own code says whether its elements must be constants.
        differing = [
            label
            for label, _, theirs, ours in paired_parameters(target)
            if theirs.const != ours.const and not isinstance(theirs, TupleInputType)
        ]
        assert differing == []

    def test_every_dtype_is_accepted(self, target):
        refused = [
            (label, types.builtin_to_string(dtype))
            for label, op, theirs, ours in paired_parameters(target)
            if isinstance(theirs, TensorInputType)
            for dtype in (
                op.type_domains[theirs.type_domain_id]
                if theirs.type_domain_id
                else theirs.type_domain
            )
            if not allows(ours, dtype)
        ]
        assert refused == []
