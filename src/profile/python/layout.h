/* Where each version of CPython keeps what the profile reads. scripts/python-layouts.py says what each member is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OLDEST_PYTHON_MINOR 8
#define NEWEST_PYTHON_MINOR 14
/* In every layout, the members that are read of one struct end before this. */
#define MAX_PYTHON_STRUCT_BYTES 320

/* A member that a version lacks is 0. */
struct python_layout {
    uint8_t minor;
    bool is_free_threaded;
    struct {
        uint16_t type, size, basic_size, bytes, items;
    } object;
    struct {
        uint16_t name, flags, methods, base;
    } type;
    struct {
        uint16_t size, definition, self, module;
    } function;
    struct {
        uint16_t owner, name;
    } descriptor;
    struct {
        uint16_t length, state, ascii_data, compact_data, kind_bit, compact_bit, ascii_bit;
    } string;
    struct {
        uint16_t main_interpreter, gil;
    } runtime;
    /* From 3.13, these move between releases, so the table says only where the runtime publishes them. */
    struct {
        uint16_t threads, gil, published_threads, published_gil;
    } interpreter;
    struct {
        uint16_t holder, locked, condition;
    } gil;
    struct {
        uint16_t next, interpreter, frame, frame_in_c_frame, pthread, tid, id, chunk, chunk_top;
        uint16_t exception, own_exception;
    } thread;
    struct {
        uint16_t previous, frames;
    } chunk;
    struct {
        uint16_t frame, exception;
    } generator;
    struct {
        uint16_t return_value, return_constant;
    } opcode;
    struct {
        uint16_t size, caller, code, globals, instruction, locals, saved_top, is_entry, owner, first_c_owner;
        uint16_t copy_index, values;
    } frame;
    struct {
        uint16_t size, flags, first_line, file, name, lines, constants, local_count, stack_size, first_traceable;
        uint16_t version, copies, first_copy, names, bytecode, handlers;
    } code;
    /* The runtime must have these values at these positions. The list ends with position 0. */
    struct published_value {
        uint16_t position, value;
    } checks[24];
};

/* Returns NULL for a version that is not known. */
const struct python_layout *python_layout_find(unsigned minor, bool is_free_threaded);

static inline uint64_t word_at(const uint8_t *copy, size_t offset)
{
    uint64_t word;
    memcpy(&word, copy + offset, sizeof(word));
    return word;
}

static inline int32_t int_at(const uint8_t *copy, size_t offset)
{
    int32_t number;
    memcpy(&number, copy + offset, sizeof(number));
    return number;
}
