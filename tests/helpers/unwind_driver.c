/* Feeds the native layer with samples that no real thread would give, and prints the frames.
 * Usage: unwind_driver garbage SEED COUNT      unwinds random stacks in its own libraries
 *        unwind_driver name LIBRARY            names each of the library's addresses that the input lists, in hex
 *        unwind_driver truncate LIBRARY        reads an open file after cutting it short */
#include "base/text.h"
#include "libexec/profile/elf_file.h"
#include "libexec/profile/unwinder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define STACK_WORDS 512

static struct address_space space;
static struct layers layers;
static struct unwound_process *process;
static struct seen_stack seen;
static unsigned short seed[3];

static void open_self(void)
{
    static struct unwinder *unwinder;
    address_space_open(&space, getpid(), open("/proc/self/mem", O_RDONLY));
    unwinder = libdw_layer.open(&layers);
    process = libdw_layer.open_process(unwinder, &space);
}

static void unwind(const struct thread_state *state, const struct interpreter_code *interpreter)
{
    seen.count = 0;
    seen.is_cut = false;
    libdw_layer.unwind(process, state, interpreter, &seen);
}

static uint64_t random_below(uint64_t limit)
{
    return ((uint64_t)nrand48(seed) << 31 | (uint64_t)nrand48(seed)) % limit;
}

static uint64_t random_code(void)
{
    for (;;) {
        const struct mapping *mapping = &space.mappings.items[random_below(space.mappings.count)];
        if (mapping->is_executable)
            return mapping->start + random_below(mapping->end - mapping->start);
    }
}

static uint64_t random_word(uint64_t sp)
{
    uint64_t kinds[] = {random_code(),
                        random_code(),
                        random_code(),
                        sp + 8 * random_below(STACK_WORDS),
                        (uint64_t)jrand48(seed) << 32 | random_below(UINT32_MAX),
                        random_below(3) - 1};
    return kinds[random_below(COUNT_OF(kinds))];
}

static int unwind_garbage(long count)
{
    size_t frames = 0, named = 0;
    open_self();
    for (long i = 0; i < count; i++) {
        size_t words = random_below(STACK_WORDS) + 1;
        uint64_t *stack = xcalloc(words, sizeof(*stack)), sp = i % 16 ? 1UL << 40 : -8 * random_below(STACK_WORDS);
        struct thread_state state = {random_code(), sp, .known_registers = i % 2 ? (uint32_t)jrand48(seed) : 0,
                                     .stack = (uint8_t *)stack, .stack_size = words * 8 - random_below(9)};
        for (size_t k = 0; k < words; k++)
            stack[k] = random_word(sp);
        for (size_t k = 0; k < MAX_REGISTERS; k++)
            state.registers[k] = random_word(sp);
        uint64_t code = random_code();
        unwind(&state, i % 3 ? NULL : &(struct interpreter_code){code, code + 100000, code, code + 1000});
        frames += seen.count;
        for (size_t k = 0; k < seen.count; k++)
            named += *text_or(seen.frames[k].names->function, "") != '\0';
        free(stack);
    }
    printf("%zu %zu\n", frames, named);
    return 0;
}

/* The library is only mapped, so it may be damaged. Its code must lie at the same offsets as addresses. */
static int name_addresses(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) != 0)
        return 1;
    uintptr_t start = (uintptr_t)mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    open_self();
    for (char line[64]; fgets(line, sizeof(line), stdin); putchar('\n')) {
        unwind(&(struct thread_state){start + strtoull(line, NULL, 16)}, NULL);
        for (size_t i = 0; i < seen.count; i++) {
            const struct code_names *names = seen.frames[i].names;
            printf("%s\t%s\t%s:%" PRIu32 "\t", text_or(names->function, ""), code_language_name(names->language),
                   text_or(names->file, ""), seen.frames[i].line);
        }
    }
    return 0;
}

static int read_truncated(const char *path)
{
    struct elf_file *file = elf_file_open(path);
    if (!file || truncate(path, 0) != 0)
        return 1;
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    puts(file->is_damaged ? "damaged" : "whole");
    dwarf_end(dwarf);
    elf_file_close(&file);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 4 && text_equal(argv[1], "garbage")) {
        seed[1] = (unsigned short)strtol(argv[2], NULL, 10);
        return unwind_garbage(strtol(argv[3], NULL, 10));
    }
    if (argc == 3)
        return text_equal(argv[1], "name") ? name_addresses(argv[2]) : read_truncated(argv[2]);
    return 2;
}
