"""For each known layout, the memory of a small Python process with two threads, as tests/fuzz/python.c maps it."""

import re
import struct
from types import SimpleNamespace

from helpers.harness import ROOT

START = 0x10000
EDITS = struct.pack("<HH", 0xFFF0, 0) * 16
VERSION_SYMBOLS = {8: "PyCode_NewWithPosOnlyArgs", 9: "PyFrame_GetCode", 10: "PyModule_AddObjectRef"}
LINE_TABLES = {8: bytes([0, 1, 4, 2]), 10: bytes([4, 1, 2, 128, 20, 2]), 11: bytes([0xD8, 0, 0, 0xF8, 0xEF, 0x42, 1])}
# From each of these versions, these are the numbers of LOAD_NAME and of a call.
OPCODES = {8: (101, 131), 11: (101, 171), 13: (92, 53), 14: (93, 52)}
STACK_SIZE = 4
SYMBOLS_AT, DYNAMIC_AT = 240, 176


class Members(dict):
    def __getattr__(self, name):
        return self.get(name, 0)


def layouts():
    for entry in (ROOT / "src/profile/python/layouts.inc").read_text().split("\n{\n")[1:]:
        groups = re.findall(r"\.(\w+) = \{(\..*?)\}", entry, re.S)
        yield SimpleNamespace(
            minor=int(re.search(r"minor = (\d+)", entry)[1]),
            is_free_threaded="is_free_threaded = true" in entry,
            checks={int(position): int(value) for position, value in re.findall(r"\{(\d+), (\d+)\}", entry)},
            **{group: Members((k, int(v)) for k, v in re.findall(r"(\w+) = (\d+)", text)) for group, text in groups},
        )


class Image:
    def __init__(self, layout):
        self.layout = layout
        self.data = bytearray(SYMBOLS_AT)
        sizes = {"Code": layout.code.size, "Frame": layout.frame.size, "Unicode": 0, "Bytes": 0}
        self.types = {name: self.add({layout.object.basic_size: size}) for name, size in sizes.items()}
        name = self.add({0: b"builtin_function_or_method\0"})
        self.types["CFunction"] = self.add({layout.type.name: name, layout.type.base: 0})
        definition = self.add({0: self.add({0: b"sleep\0"})})
        members = {layout.function.definition: definition, layout.function.module: self.add_string("time")}
        self.values = struct.pack("<Q", self.add_object("CFunction", members)) * STACK_SIZE

    def put(self, address, members):
        """A number takes eight bytes. Members are written in rising order, so a shorter one may follow it."""
        for offset, value in sorted(members.items()):
            content = value if isinstance(value, bytes) else struct.pack("<Q", value)
            at = address - START + offset
            self.data.extend(bytes(max(0, at + len(content) - len(self.data))))
            self.data[at : at + len(content)] = content

    def add(self, members, size=0):
        self.data.extend(bytes(-len(self.data) % 8))
        address = START + len(self.data)
        self.data.extend(bytes(size))
        self.put(address, members)
        return address

    def add_object(self, kind, members, size=0):
        return self.add({0: 1, self.layout.object.type: self.types[kind], **members}, size)

    def add_string(self, text):
        at, is_ascii = self.layout.string, text.isascii()
        state = (1 if is_ascii else 4) << at.kind_bit | 1 << at.compact_bit | is_ascii << at.ascii_bit
        content = {at.ascii_data: text.encode()} if is_ascii else {at.compact_data: text.encode("utf-32-le")}
        return self.add_object("Unicode", {at.length: len(text), at.state: state, **content})

    def add_code(self, name, file, flags):
        at, head = self.layout.code, self.layout.object
        table = LINE_TABLES[max(minor for minor in LINE_TABLES if minor <= self.layout.minor)]
        lines = self.add_object("Bytes", {head.size: len(table), head.bytes: table})
        members = {head.size: 10, at.name: self.add_string(name), at.file: self.add_string(file), at.lines: lines}
        load, call = OPCODES[max(minor for minor in OPCODES if minor <= self.layout.minor)]
        bytecode = bytes([load, 0] * (2 if self.layout.minor < 10 else 4) + [call, 0]).ljust(20, b"\0")
        if at.bytecode:
            members[at.bytecode] = self.add_object("Bytes", {head.size: len(bytecode), head.bytes: bytecode})
        else:
            members[at.size] = bytecode
        members[at.names] = self.add({head["items"]: self.add_string("sleep")})
        members[at.stack_size] = struct.pack("<I", STACK_SIZE)
        code = self.add_object("Code", members | {at.flags: struct.pack("<I", flags), at.first_line: b"\7"}, at.size)
        if at.copies:
            self.put(code, {at.copies: self.add({at.first_copy + 8: code + at.size})})
        return code

    def add_frame(self, caller, code, owner=0, is_entry=False):
        at = self.layout.frame
        if not at.owner:
            frame = self.add_object("Frame", {at.caller: caller, at.code: code, at.instruction: 4})
            self.put(frame, {at["values"]: frame + at.locals, at.locals: self.values})
            return frame
        members = {at.caller: caller, at.code: code, at.instruction: code + self.layout.code.size + 8}
        members |= {at.owner: bytes([owner])} | ({at.is_entry: bytes([is_entry])} if at.is_entry else {})
        members[at.locals] = self.values
        members |= {at.saved_top: b"\xff" * 4} if at.saved_top else {}
        return self.add(members | ({at.copy_index: b"\1"} if at.copy_index else {}), at.locals)

    def add_thread(self, tid, interpreter, following, codes):
        at, shim = self.layout.thread, self.layout.frame.first_c_owner
        root = self.add_frame(0, 0, shim) if shim else 0
        chunk = self.add({}, self.layout.chunk.frames + 8) if at.chunk else 0
        frame = self.add_frame(root, codes[0], is_entry=True)
        for code in codes[1], codes[1]:
            frame = self.add_frame(frame, code)
        chunk_top = START + len(self.data)
        running = 0
        if tid == 2:
            frame = self.add_frame(frame, codes[2], owner=1)
            running = frame - self.layout.generator.frame + self.layout.generator.exception if at.exception else 0
        if self.layout.minor in (11, 12):
            frame = self.add({at.frame_in_c_frame: frame})
        members = {at.next: following, at.interpreter: interpreter, at.frame: frame, at.id: tid}
        members |= {at.exception: running} if at.exception else {}
        members |= {at.chunk: chunk, at.chunk_top: chunk_top} if at.chunk else {}
        return self.add(members | {at.pthread: self.add({8: tid})})

    def add_runtime(self):
        layout = self.layout
        codes = [("<module>", "job.py", 0), ("größe", "job.py", 1), ("items", "<string>", 0x21)]
        codes = [self.add_code(*code) for code in codes]
        threads_at, gil_at = layout.interpreter.threads or 8, layout.interpreter.gil or 16
        interpreter = self.add({}, max(threads_at, gil_at) + 8)
        head = self.add_thread(2, interpreter, self.add_thread(1, interpreter, 0, codes), codes)
        gil = {layout.gil.holder: head, layout.gil.locked: 1}
        self.put(interpreter, {threads_at: head} | ({} if layout.runtime.gil else {gil_at: self.add(gil, 48)}))
        members = {layout.runtime.main_interpreter: interpreter}
        if layout.runtime.gil:
            members |= {layout.runtime.gil + offset: value for offset, value in gil.items()}
        if layout.checks:
            members |= {0: b"xdebugpy", 16: int(layout.is_free_threaded), **layout.checks, 1016: 0}
            members |= {layout.interpreter.published_threads: threads_at, layout.interpreter.published_gil: gil_at}
        return self.add(members)

    def export(self, symbols, uses_gnu_hash):
        """Makes it an ELF file whose hash table has one bucket."""
        names, table, hashes = b"\0", bytes(24), []
        for name, address in symbols.items():
            table += struct.pack("<IBBHQQ", len(names), 0, 0, 1, address - START, 8)
            names += name.encode() + b"\0"
            hashes.append(sum(byte * 33**power for power, byte in enumerate([*name.encode()[::-1], 5381])) % 2**32)
        if uses_gnu_hash:
            tag, words = 0x6FFFFEF5, [1, 1, 0, 0, 1, *(value & ~1 for value in hashes[:-1]), hashes[-1] | 1]
        else:
            tag, words = 4, [1, len(symbols) + 1, len(symbols), 0, *range(len(symbols))]
        parts = {6: table, 5: names, tag: struct.pack(f"<{len(words)}I", *words)}
        dynamic = b"".join(struct.pack("<QQ", tag, self.add({0: part}) - START) for tag, part in parts.items())
        segments = struct.pack("<II6Q", 1, 5, 0, 0, 0, 0, len(self.data), 0)
        segments += struct.pack("<II6Q", 2, 6, DYNAMIC_AT, DYNAMIC_AT, 0, 0, 64, 0)
        self.put(START, {0: b"\x7fELF\2", 32: 64, 56: 2, 64: segments, DYNAMIC_AT: dynamic})


def image_of(layout):
    image = Image(layout)
    symbols = {f"Py{name}_Type": address for name, address in image.types.items()}
    symbols |= {"_PyRuntime": image.add_runtime(), "_thread_db_pthread_tid": image.add({0: 32, 8: 8})}
    version = image.add({0: 0x030000F0 | layout.minor << 16})
    symbols |= dict.fromkeys(["Py_GetVersion", VERSION_SYMBOLS.get(layout.minor, "Py_Version")], version)
    image.export(symbols, uses_gnu_hash=layout.minor % 2)
    return bytes(image.data) + EDITS


def images():
    return [image_of(layout) for layout in layouts()]
