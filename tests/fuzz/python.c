/* The Python layer, on a process whose memory is the input. helpers/fuzz_python_seeds.py makes such images. */
#include "profile/python/python.h"

#include "base/text.h"
#include "fuzz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The image is mapped twice: as the program, and as the C library. */
#define PROGRAM_START 0x10000
#define IMAGE_BYTES 0x10000
#define THREADS 3
#define TICKS 16

/* The input ends with one of these for each tick, since a job's memory changes under the reader. */
struct edit {
    uint16_t offset, value;
};

static bool read_thread(struct python_reader *reader, pid_t tid)
{
    static struct seen_stack stack;
    if (!python_read_stack(reader, tid, &stack))
        return false;
    bool has_line = stack.count > 1 && stack.frames[0].line;
    python_add_callee(reader, true, &stack);
    if (stack.count > MAX_SEEN_FRAMES + 1)
        abort();
    for (size_t i = 0; i < stack.count; i++) {
        free(text_as_utf8(stack.frames[i].names->function));
        free(text_as_utf8(stack.frames[i].names->file));
    }
    python_is_at_same_instruction(reader, tid);
    return has_line && !stack.frames[0].line;
}

bool fuzz_python(const struct buffer *input)
{
    struct edit edits[TICKS];
    if (input->size < sizeof(edits) || input->size > IMAGE_BYTES)
        return false;
    memcpy(edits, input->data + input->size - sizeof(edits), sizeof(edits));
    struct mapping mappings[] = {
        {PROGRAM_START, PROGRAM_START + IMAGE_BYTES, .inode = 1, "/bin/python3", true, true},
        {PROGRAM_START + IMAGE_BYTES, PROGRAM_START + 2 * IMAGE_BYTES, .inode = 2, "/lib/libc.so.6", true, true},
    };
    struct address_space space = {.memory = memfd_create("image", 0), .mappings = {mappings, COUNT_OF(mappings)}};
    ARRAY_EACH (mapping, space.mappings)
        if (pwrite(space.memory, input->data, input->size, (off_t)mapping->start) < 0)
            abort();

    struct layers layers = {0};
    struct python_reader *reader = python_new(&space, &layers);
    bool has_stack = false;
    for (const struct edit *edit = edits; edit < edits + TICKS; edit++) {
        if (python_begin_tick(reader)) {
            for (pid_t tid = 1; tid <= THREADS; tid++)
                has_stack |= read_thread(reader, tid);
            has_stack &= python_gil_holder(reader) != 0;
            python_is_gil_futex(reader, PROGRAM_START + edit->offset);
        }
        if (pwrite(space.memory, &edit->value, sizeof(edit->value), PROGRAM_START + edit->offset) < 0)
            abort();
        space.code_version += edit->offset % 2;
    }
    python_free(reader);
    records_free(&layers.records);
    close(space.memory);
    return has_stack;
}
