#include "profile/perf_event.h"

#include "base/file.h"
#include "base/scan.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* One sample fits the ring, with its registers and some notes of context switches. */
#define RING_BYTES 16384
#define STACK_BYTES (RING_BYTES - 768)
#define ANY_PERIOD_NANOSECONDS 1000000
#define NO_ANSWER (-1)

/* A sample has its registers in the order of perf's numbers. The table gives the DWARF number of each. */
#if defined(__x86_64__)
#define REGISTER_MASK 0xff01ffULL
#define DWARF_PC 16
#define DWARF_SP 7
#define DWARF_CX 2
static const uint8_t dwarf_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, DWARF_PC, 8, 9, 10, 11, 12, 13, 14, 15};
#else
#define REGISTER_MASK ((1ULL << PERF_REG_ARM64_MAX) - 1)
#define DWARF_PC 32
#define DWARF_SP 31
static const uint8_t dwarf_numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,      16,
                                        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, DWARF_PC};
#endif

struct sample_record {
    struct perf_event_header header;
    uint64_t clock, abi, registers[COUNT_OF(dwarf_numbers)], stack_room;
    uint8_t stack[STACK_BYTES];
    uint64_t stack_size;
};

static struct perf_event_attr attributes_of(uint64_t period, bool samples_kernel)
{
    /* It asks for no signal, and no child inherits it. */
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period,
        .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .disabled = 1,
        .exclude_kernel = !samples_kernel,
        .exclude_hv = 1,
        .comm = 1,
        .context_switch = 1,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
    };
}

static int open_event(pid_t tid, struct perf_event_attr attributes)
{
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A filter may kill whoever makes the call, so a child makes it first. */
static bool survives_filter(void)
{
    int *answer = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        return false;
    *answer = NO_ANSWER;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
        *answer = errno;
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    bool survives = *answer != NO_ANSWER;
    munmap(answer, sizeof(int));
    return survives;
}

static bool has_seccomp_filter(void)
{
    char text[8192];
    uint64_t mode = 0;
    return file_read_short("/proc/self/status", text, sizeof(text)) && scan_keyed_u64(text, "Seccomp:", &mode) && mode;
}

static bool explain_refusal(int code, long paranoia, bool has_filter, struct error *err)
{
    const char *fix = NULL;
    if (code == EACCES && paranoia > 2) {
        error_set(err, "running threads have no native stacks, since kernel.perf_event_paranoid is %ld", paranoia);
        fix = "an administrator can run: sysctl kernel.perf_event_paranoid=2";
    } else if (has_filter && (code == EPERM || code == ENOSYS)) {
        error_set(err, "running threads have no native stacks, since a seccomp filter refuses perf_event_open");
        fix = "allow perf_event_open in the seccomp profile (Docker: --cap-add PERFMON)";
    } else if (code == ENOSYS || code == ENODEV || code == ENOENT) {
        error_set(err, "running threads have no native stacks, since this kernel or sandbox has no perf events");
    } else {
        error_set(err, "running threads have no native stacks, since perf_event_open failed: %s", strerror(code));
    }
    error_advise(err, code, fix);
    return false;
}

bool perf_event_try(bool *may_sample_kernel, struct error *err)
{
    char text[16];
    long paranoia =
        file_read_short("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text)) ? strtol(text, NULL, 10) : 2;
    bool has_filter = has_seccomp_filter();
    if (has_filter && !survives_filter())
        return explain_refusal(EPERM, paranoia, true, err);
    int fd = paranoia < 2 || geteuid() == 0 ? open_event(0, attributes_of(ANY_PERIOD_NANOSECONDS, true)) : -1;
    *may_sample_kernel = fd >= 0;
    if (fd < 0)
        fd = open_event(0, attributes_of(ANY_PERIOD_NANOSECONDS, false));
    if (fd < 0)
        return explain_refusal(errno, paranoia, has_filter, err);
    close(fd);
    return true;
}

size_t perf_event_locked_bytes(void)
{
    size_t page = (size_t)getpagesize();
    return page + (page > RING_BYTES ? page : RING_BYTES);
}

static bool attach(struct perf_event *event, pid_t tid, struct perf_event_attr attributes)
{
    int fd = open_event(tid, attributes);
    if (fd < 0)
        return false;
    void *ring = mmap(NULL, perf_event_locked_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        errno = ENOMEM;
        return false;
    }
    *event = (struct perf_event){fd, ring};
    return true;
}

bool perf_event_attach(struct perf_event *event, pid_t tid, uint64_t period, bool samples_kernel)
{
    return attach(event, tid, attributes_of(period, samples_kernel));
}

bool perf_event_attach_to_faults(struct perf_event *event, pid_t tid, uint64_t period, bool samples_kernel)
{
    struct perf_event_attr attributes = attributes_of(period, samples_kernel);
    attributes.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    attributes.comm = attributes.context_switch = 0;
    /* The time takes the place of the count in a sample. */
    attributes.sample_type ^= PERF_SAMPLE_READ | PERF_SAMPLE_TIME;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.wakeup_events = 1;
    return attach(event, tid, attributes);
}

static void copy_from_ring(const struct perf_event_mmap_page *ring, uint64_t position, void *data, size_t size)
{
    const uint8_t *start = (const uint8_t *)ring + ring->data_offset;
    size_t offset = position % ring->data_size, room = ring->data_size - offset, first = size < room ? size : room;
    memcpy(data, start + offset, first);
    memcpy((uint8_t *)data + first, start, size - first);
}

static bool read_sample(const struct perf_event_mmap_page *ring, uint64_t position, struct perf_sample *sample)
{
    static struct sample_record record;
    copy_from_ring(ring, position, &record, offsetof(struct sample_record, stack));
    copy_from_ring(ring, position + offsetof(struct sample_record, stack_size), &record.stack_size, sizeof(uint64_t));
    if (record.abi != PERF_SAMPLE_REGS_ABI_64 || record.stack_size > STACK_BYTES)
        return false;
    copy_from_ring(ring, position + offsetof(struct sample_record, stack), record.stack, record.stack_size);
    *sample = (struct perf_sample){
        .state = {.stack = record.stack, .stack_size = record.stack_size},
        .clock = record.clock,
    };
    struct thread_state *state = &sample->state;
    for (size_t i = 0; i < COUNT_OF(dwarf_numbers); i++) {
        if (dwarf_numbers[i] == DWARF_PC) {
            state->pc = record.registers[i];
        } else {
            state->registers[dwarf_numbers[i]] = record.registers[i];
            state->known_registers |= 1U << dwarf_numbers[i];
        }
    }
    state->sp = state->registers[DWARF_SP];
#if defined(__x86_64__)
    /* A system call leaves the address at which it returns in this register. */
    sample->is_after_system_call = state->pc - state->registers[DWARF_CX] < 64;
#endif
    return true;
}

enum perf_news perf_event_peek(const struct perf_event *event, struct perf_sample *sample)
{
    const struct perf_event_mmap_page *ring = event->ring;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    bool has_left = false;
    for (uint64_t position = ring->data_tail; position < head; position += header.size) {
        copy_from_ring(ring, position, &header, sizeof(header));
        bool has_blocked = header.type == PERF_RECORD_SWITCH && (header.misc & PERF_RECORD_MISC_SWITCH_OUT) &&
                           !(header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        has_left |= has_blocked || header.type == PERF_RECORD_COMM || header.type == PERF_RECORD_EXIT;
        if (header.type != PERF_RECORD_SAMPLE && header.size)
            continue;
        bool is_usable = !has_left && header.size == sizeof(struct sample_record) &&
                         (!sample || read_sample(ring, position, sample));
        return is_usable ? PERF_NEWS_SAMPLE : PERF_NEWS_USELESS_SAMPLE;
    }
    return has_left ? PERF_NEWS_LEFT : PERF_NEWS_NONE;
}

void perf_event_empty_ring(const struct perf_event *event)
{
    uint64_t head = __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE);
    __atomic_store_n(&event->ring->data_tail, head, __ATOMIC_RELEASE);
}

uint64_t perf_event_clock(const struct perf_event *event)
{
    uint64_t clock;
    return read(event->fd, &clock, sizeof(clock)) == sizeof(clock) ? clock : 0;
}

void perf_event_close(struct perf_event *event)
{
    munmap(event->ring, perf_event_locked_bytes());
    close(event->fd);
    event->ring = NULL;
}
