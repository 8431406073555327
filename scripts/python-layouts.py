#!/usr/bin/env python3
"""Prints src/profile/python/layouts.inc: where CPython keeps what the profile reads, by CPython's own headers.

Each PYTHON gives the entry of its minor version. Nothing that is compiled is run, so CC may be a cross compiler.
"""

import argparse
import os
import shlex
import struct
import subprocess
import tempfile
from pathlib import Path

MARKER = b"jobmeter's probe"
DESCRIBE = "import sys, sysconfig; print(sys.version_info[1], int('t' in sys.abiflags), sysconfig.get_path('include'))"
HEADING = (
    "/* scripts/python-layouts.py writes this from CPython's headers. The numbers hold on x86-64 and on aarch64. */"
)
PROLOGUE = """
#define Py_BUILD_CORE 1
#define NDEBUG 1
#include <Python.h>
#include <frameobject.h>
#include <opcode.h>
#include <stddef.h>
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 11
#define FRAME _PyInterpreterFrame
#else
#define FRAME PyFrameObject
#endif
#define RUNTIME(member) offsetof(_PyRuntimeState, member)
#define INTERPRETER(member) offsetof(PyInterpreterState, member)
#define GIL(member) offsetof(struct _gil_runtime_state, member)
#define THREAD(member) offsetof(PyThreadState, member)
#define IN_FRAME(member) offsetof(FRAME, member)
#define CODE(member) offsetof(PyCodeObject, member)
#define PUBLISHED(member) offsetof(_Py_DebugOffsets, member)
"""
# Each member of struct python_layout has an expression from each minor version at which that changed.
MEMBERS = {
    "object.type": {8: "offsetof(PyObject, ob_type)"},
    "object.size": {8: "offsetof(PyVarObject, ob_size)"},
    "object.basic_size": {8: "offsetof(PyTypeObject, tp_basicsize)"},
    "object.bytes": {8: "offsetof(PyBytesObject, ob_sval)"},
    "object.items": {8: "offsetof(PyTupleObject, ob_item)"},
    "type.name": {8: "offsetof(PyTypeObject, tp_name)"},
    "type.flags": {8: "offsetof(PyTypeObject, tp_flags)"},
    "type.methods": {8: "offsetof(PyTypeObject, tp_methods)"},
    "type.base": {8: "offsetof(PyTypeObject, tp_base)"},
    "function.size": {8: "sizeof(PyCFunctionObject)"},
    "function.definition": {8: "offsetof(PyCFunctionObject, m_ml)"},
    "function.self": {8: "offsetof(PyCFunctionObject, m_self)"},
    "function.module": {8: "offsetof(PyCFunctionObject, m_module)"},
    "descriptor.owner": {8: "offsetof(PyDescrObject, d_type)"},
    "descriptor.name": {8: "offsetof(PyDescrObject, d_name)"},
    "string.length": {8: "offsetof(PyASCIIObject, length)"},
    "string.state": {8: "offsetof(PyASCIIObject, state)"},
    "string.ascii_data": {8: "sizeof(PyASCIIObject)"},
    "string.compact_data": {8: "sizeof(PyCompactUnicodeObject)"},
    "runtime.main_interpreter": {8: "RUNTIME(interpreters.main)"},
    "runtime.gil": {8: "RUNTIME(ceval.gil)", 12: None},
    "interpreter.threads": {8: "INTERPRETER(tstate_head)", 11: "INTERPRETER(threads.head)", 13: None},
    "interpreter.gil": {12: "INTERPRETER(ceval.gil)", 13: None},
    "interpreter.published_threads": {13: "PUBLISHED(interpreter_state.threads_head)"},
    "interpreter.published_gil": {13: "PUBLISHED(interpreter_state.ceval_gil)"},
    "gil.holder": {8: "GIL(last_holder)"},
    "gil.locked": {8: "GIL(locked)"},
    "gil.condition": {8: "GIL(cond)"},
    "thread.next": {8: "THREAD(next)"},
    "thread.interpreter": {8: "THREAD(interp)"},
    "thread.frame": {8: "THREAD(frame)", 11: "THREAD(cframe)", 13: "THREAD(current_frame)"},
    "thread.frame_in_c_frame": {11: "offsetof(_PyCFrame, current_frame)", 13: None},
    "thread.pthread": {8: "THREAD(thread_id)"},
    "thread.tid": {11: "THREAD(native_thread_id)"},
    "thread.id": {8: "THREAD(id)"},
    "thread.chunk": {11: "THREAD(datastack_chunk)"},
    "thread.chunk_top": {11: "THREAD(datastack_top)"},
    "thread.exception": {11: "THREAD(exc_info)", 13: None},
    "thread.own_exception": {11: "THREAD(exc_state)", 13: None},
    "chunk.previous": {11: "offsetof(_PyStackChunk, previous)"},
    "chunk.frames": {11: "offsetof(_PyStackChunk, data)"},
    "generator.frame": {11: "offsetof(PyGenObject, gi_iframe)"},
    "generator.exception": {11: "offsetof(PyGenObject, gi_exc_state)", 13: None},
    "opcode.return_value": {11: "RETURN_VALUE", 14: None},
    "opcode.return_constant": {11: "RETURN_VALUE", 12: "RETURN_CONST", 14: None},
    "frame.size": {8: "sizeof(FRAME)"},
    "frame.caller": {8: "IN_FRAME(f_back)", 11: "IN_FRAME(previous)"},
    "frame.code": {8: "IN_FRAME(f_code)", 13: "IN_FRAME(f_executable)"},
    "frame.globals": {8: "IN_FRAME(f_globals)"},
    "frame.instruction": {8: "IN_FRAME(f_lasti)", 11: "IN_FRAME(prev_instr)", 13: "IN_FRAME(instr_ptr)"},
    "frame.locals": {8: "IN_FRAME(f_localsplus)", 11: "IN_FRAME(localsplus)"},
    "frame.values": {8: "IN_FRAME(f_valuestack)", 11: None},
    "frame.saved_top": {11: "IN_FRAME(stacktop)", 14: None},
    "frame.is_entry": {11: "IN_FRAME(is_entry)", 12: None},
    "frame.owner": {11: "IN_FRAME(owner)"},
    "frame.first_c_owner": {12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"},
    "code.size": {8: "sizeof(PyCodeObject)", 11: "CODE(co_code_adaptive)"},
    "code.flags": {8: "CODE(co_flags)"},
    "code.first_line": {8: "CODE(co_firstlineno)"},
    "code.file": {8: "CODE(co_filename)"},
    "code.name": {8: "CODE(co_name)", 11: "CODE(co_qualname)"},
    "code.lines": {8: "CODE(co_lnotab)", 10: "CODE(co_linetable)"},
    "code.constants": {8: "CODE(co_consts)"},
    "code.names": {8: "CODE(co_names)"},
    "code.bytecode": {8: "CODE(co_code)", 11: None},
    "code.handlers": {11: "CODE(co_exceptiontable)"},
    "code.local_count": {8: "CODE(co_nlocals)", 11: "CODE(co_nlocalsplus)"},
    "code.stack_size": {8: "CODE(co_stacksize)"},
    "code.first_traceable": {11: "CODE(_co_firsttraceable)"},
    "code.version": {12: "CODE(co_version)"},
}
FREE_THREADED_MEMBERS = {
    "frame.copy_index": {14: "IN_FRAME(tlbc_index)"},
    "code.copies": {14: "CODE(co_tlbc)"},
    "code.first_copy": {14: "offsetof(_PyCodeArray, entries)"},
}
# From 3.13, a running interpreter must publish these values in its _Py_DebugOffsets.
CHECKS = {
    "runtime_state.interpreters_head": "RUNTIME(interpreters.head)",
    "thread_state.next": "THREAD(next)",
    "thread_state.interp": "THREAD(interp)",
    "thread_state.current_frame": "THREAD(current_frame)",
    "thread_state.thread_id": "THREAD(thread_id)",
    "thread_state.native_thread_id": "THREAD(native_thread_id)",
    "thread_state.datastack_chunk": "THREAD(datastack_chunk)",
    "interpreter_frame.previous": "IN_FRAME(previous)",
    "interpreter_frame.executable": "IN_FRAME(f_executable)",
    "interpreter_frame.instr_ptr": "IN_FRAME(instr_ptr)",
    "interpreter_frame.localsplus": "IN_FRAME(localsplus)",
    "interpreter_frame.owner": "IN_FRAME(owner)",
    "code_object.filename": "CODE(co_filename)",
    "code_object.qualname": "CODE(co_qualname)",
    "code_object.linetable": "CODE(co_linetable)",
    "code_object.firstlineno": "CODE(co_firstlineno)",
    "code_object.co_code_adaptive": "CODE(co_code_adaptive)",
    "pyobject.ob_type": "offsetof(PyObject, ob_type)",
    "bytes_object.ob_sval": "offsetof(PyBytesObject, ob_sval)",
    "unicode_object.state": "offsetof(PyASCIIObject, state)",
    "unicode_object.asciiobject_size": "sizeof(PyASCIIObject)",
}
STRING_BITS = ["kind", "compact", "ascii"]


def evaluate(include, expressions):
    """Gives each expression's value, and the position of each of STRING_BITS, from the bytes of an object file."""
    states = ", ".join(f"{{.{bit} = 1}}" for bit in STRING_BITS)
    source = f"""{PROLOGUE}
    const struct {{
        char marker[{len(MARKER)}];
        uint32_t values[{len(expressions)}];
        __typeof__(((PyASCIIObject *)0)->state) states[{len(STRING_BITS)}];
    }} probe = {{"{MARKER.decode()}", {{{", ".join(expressions)}}}, {{{states}}}}};
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "probe.o")
        compiler = [*shlex.split(os.environ.get("CC", "cc")), "-w", f"-I{include}", f"-I{include}/internal"]
        subprocess.run([*compiler, "-c", "-o", output, "-xc", "-"], input=source, text=True, check=True)
        data = output.read_bytes().partition(MARKER)[2]
    numbers = struct.unpack_from(f"<{len(expressions) + len(STRING_BITS)}I", data)
    return dict(zip(expressions, numbers, strict=False)), [
        mask.bit_length() - 1 for mask in numbers[len(expressions) :]
    ]


def entry(minor, is_free_threaded, include):
    members = MEMBERS | (FREE_THREADED_MEMBERS if is_free_threaded else {})
    chosen = {name: by.get(max((m for m in by if m <= minor), default=None)) for name, by in members.items()}
    chosen = {name: expression for name, expression in chosen.items() if expression}
    checks = {f"PUBLISHED({name})": expected for name, expected in CHECKS.items() if minor >= 13}
    values, bits = evaluate(include, [*chosen.values(), *checks, *checks.values()])
    numbers = {name: values[expression] for name, expression in chosen.items()}
    numbers |= {f"string.{name}_bit": bit for name, bit in zip(STRING_BITS, bits, strict=True)}
    groups = {}
    for name, number in numbers.items():
        group, member = name.split(".")
        groups.setdefault(group, []).append(f".{member} = {number}")
    if checks:
        groups["checks"] = [f"{{{values[position]}, {values[expected]}}}" for position, expected in checks.items()]
    lines = [f"    .minor = {minor}, .is_free_threaded = {str(bool(is_free_threaded)).lower()},"]
    for group, items in groups.items():
        lines.append(f"    .{group} = {{")
        for index, item in enumerate(items):
            if len(lines[-1]) + len(item) > 116:
                lines.append(" " * 7)
            lines[-1] += f"{' ' if index else ''}{item}{',' if index + 1 < len(items) else '},'}"
    return "\n".join(["{", *lines, "},"])


def describe(python):
    minor, is_free_threaded, include = subprocess.check_output([python, "-c", DESCRIBE], text=True).split(maxsplit=2)
    return int(minor), int(is_free_threaded), include.strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", metavar="PYTHON", nargs="+")
    print(HEADING, *(entry(*build) for build in sorted(map(describe, parser.parse_args().pythons))), sep="\n")
