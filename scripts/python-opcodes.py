#!/usr/bin/env python3
"""Prints src/profile/python/opcodes.inc: what each opcode does to the stack of values, by CPython's own module dis.

Each PYTHON gives the entry of its minor version. opcodes.h says what the members are.
"""

import argparse
import json
import subprocess
import textwrap

HEADING = "/* scripts/python-opcodes.py writes this from CPython's module dis. */"
ARGUMENTS = [*range(17), 255, 256, 513]
DESCRIBE = f"""
import dis, json, opcode, sys
bases = {{name: base for base, names in getattr(opcode, "_specializations", {{}}).items() for name in names}}
caches = getattr(opcode, "_inline_cache_entries", {{}})
caches = caches if isinstance(caches, dict) else dict(zip(dis.opname, caches))
opcodes = {{}}
for name, number in getattr(dis, "_all_opmap", dis.opmap).items():
    name = bases.get(name, name).replace("INSTRUMENTED_", "")
    base = dis.opmap.get(name)
    if number < 256 and base is not None and name not in ("CACHE", "RESERVED", "ENTER_EXECUTOR"):
        has_argument = base in dis.hasarg if hasattr(dis, "hasarg") else base >= dis.HAVE_ARGUMENT
        effects = [[dis.stack_effect(base, argument if has_argument else None, jump=jumps) for argument in {ARGUMENTS}]
                   for jumps in (False, True)]
        opcodes[number] = [name, caches.get(name, 0), base in dis.hasjrel, base in dis.hasjabs, *effects]
print(json.dumps([sys.version_info[1], opcodes]))
"""
ENDS = {
    *("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "INTERPRETER_EXIT"),
    *("JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
}
# A generator starts with one value that dis leaves out. The second only names an instruction for debuggers.
EFFECTS = {"GEN_START": 0, "RETURN_GENERATOR": 1}
NO_JUMPS = {"END_ASYNC_FOR"}
# Each opcode has a role from each minor version at which that changed.
CALL = {8: "CALLS", 11: "CALLS_AFTER_NULL", 13: "CALLS_BEFORE_NULL"}
ROLES = {
    "EXTENDED_ARG": {8: "EXTENDS"},
    **dict.fromkeys(["CALL", "CALL_KW", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX"], CALL),
    "CALL_METHOD": {8: "CALLS_AFTER_NULL"},
    "PRECALL": {11: "PREPARES_CALL"},
    **dict.fromkeys(["SETUP_WITH", "BEFORE_WITH"], {8: "ENTERS"}),
    "CONTAINS_OP": {9: "SEARCHES"},
    "COMPARE_OP": {8: "COMPARES", 9: None},
    **dict.fromkeys(["LOAD_NAME", "LOAD_METHOD"], {8: "LOADS_NAME"}),
    "LOAD_GLOBAL": {8: "LOADS_NAME", 11: "LOADS_FLAGGED_NAME"},
    "LOAD_ATTR": {8: "LOADS_NAME", 12: "LOADS_FLAGGED_NAME"},
    **dict.fromkeys(["LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW"], {8: "LOADS_LOCAL"}),
    **dict.fromkeys(
        ["LOAD_FAST_LOAD_FAST", "STORE_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW"], {13: "LOADS_SECOND_LOCAL"}
    ),
    "BEGIN_FINALLY": {8: "BEGINS_FINALLY"},
    "CALL_FINALLY": {8: "CALLS_FINALLY"},
}


def fit(name, effects):
    """Gives the members effect, per_unit, per_256, flags and per_flag."""
    by_argument = dict(zip(ARGUMENTS, effects, strict=True))
    if name == "BUILD_SLICE":
        return 1, -1, 0, 0, 0
    base = EFFECTS.get(name, effects[0])
    steps = {argument: effect - effects[0] for argument, effect in by_argument.items()}
    if all(step == argument % 256 * steps[1] + argument // 256 * steps[256] for argument, step in steps.items()):
        return base, steps[1], steps[256], 0, 0
    flags = sum(bit for bit in (1, 2, 4, 8) if steps[bit])
    per_flag = steps[flags & -flags]
    if any(step != per_flag * bin(argument & flags).count("1") for argument, step in steps.items()):
        raise SystemExit(f"no formula gives the effect of {name}")
    return base, 0, 0, flags, per_flag


def shape(minor, name, caches, is_relative, is_absolute, effects, jump_effects):
    roles = ROLES.get(name, {})
    role = roles.get(max((m for m in roles if m <= minor), default=None)) or "PLAIN"
    jump = "TO" if is_absolute else "NONE" if not is_relative or name in NO_JUMPS else "AHEAD"
    jump = "BACK" if "BACKWARD" in name else jump
    numbers = [int(name in ENDS), caches, jump_effects[0] - effects[0], *fit(name, effects)]
    while numbers and not numbers[-1]:
        numbers.pop()
    return "{" + ",\0".join([f"OP_{role}", f"JUMP_{jump}", *map(str, numbers)]) + "}"


def wrap(items):
    """A line is not broken within an item."""
    lines = textwrap.wrap(", ".join(items), 119, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return "\n".join(lines).replace("\0", " ")


def entry(minor, opcodes):
    shapes = {int(number): shape(minor, *facts) for number, facts in opcodes.items()}
    distinct = ["{OP_UNKNOWN}", *sorted(set(shapes.values()))]
    numbers = [str(distinct.index(shapes[number])) if number in shapes else "0" for number in range(256)]
    return "\n".join(
        ["{", f"    .minor = {minor},", "    .shapes = {", wrap(distinct), "    },"]
        + ["    .shape_numbers = {", wrap(numbers), "    },", "},"]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", metavar="PYTHON", nargs="+")
    versions = dict(json.loads(subprocess.check_output([one, "-c", DESCRIBE])) for one in parser.parse_args().pythons)
    print(HEADING, *(entry(*version) for version in sorted(versions.items())), sep="\n")
