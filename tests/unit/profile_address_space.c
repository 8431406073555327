/* Only ordinary mappings are read, also after the mappings have changed. The process reads itself. */
#include "base/clock.h"
#include "profile/address_space.h"
#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct address_space space;
static size_t page;

static void open_space(void)
{
    address_space_open(&space, getpid(), open("/proc/self/mem", O_RDONLY));
}

static int close_space(void **state)
{
    (void)state;
    address_space_close(&space);
    return 0;
}

static char *map(void *place, size_t pages, int flags, int fd)
{
    char *memory = mmap(place, pages * page, PROT_READ | PROT_WRITE,
                        flags | (place ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}

static size_t readable(const char *address, size_t size)
{
    static char data[1 << 18];
    return address_space_read_some(&space, (uintptr_t)address, data, size);
}

static void shared_and_device_mappings_are_left_untouched(void **state)
{
    (void)state;
    char *memory = map(NULL, 3, MAP_PRIVATE, -1);
    map(memory + page, 1, MAP_SHARED, -1);
    map(memory + 2 * page, 1, MAP_PRIVATE, open("/dev/zero", O_RDWR));
    open_space();
    assert_int_equal(readable(memory, 3 * page), page);
    assert_int_equal(readable(memory + page, 1), 0);
    assert_int_equal(readable(memory + 2 * page, 1), 0);
    uint64_t across;
    assert_false(address_space_read(&space, (uintptr_t)memory + page - 4, &across, sizeof(across)));
    unsigned char is_present[2];
    assert_int_equal(mincore(memory + page, 2 * page, is_present), 0);
    assert_int_equal((is_present[0] | is_present[1]) & 1, 0);
}

/* Returns an address that the table of mappings takes for ordinary memory. */
static char *replace_by_shared_mapping(void)
{
    char *memory = map(NULL, 1, MAP_PRIVATE, -1);
    open_space();
    assert_int_equal(readable(memory, 1), 1);
    return map(memory, 1, MAP_SHARED, -1);
}

static void a_replaced_mapping_is_noticed_long_before_the_table_is_due(void **state)
{
    (void)state;
    char *memory = replace_by_shared_mapping();
    space.can_query = false;
    space.read_cost = 1e-4;
    assert_true(address_space_begin_tick(&space, space.read_time + 0.1));
    assert_false(address_space_find(&space, (uintptr_t)memory)->is_ordinary);
}

static void a_new_kernel_confirms_a_suspect_mapping_at_once(void **state)
{
    (void)state;
    struct utsname system;
    char *rest;
    uname(&system);
    long major = strtol(system.release, &rest, 10);
    char *memory = replace_by_shared_mapping();
    if (major * 100 + strtol(rest + 1, NULL, 10) < 611)
        skip();
    assert_true(address_space_begin_tick(&space, space.read_time));
    assert_int_equal(readable(memory, 1), 0);
    assert_int_equal(readable((char *)&page, 1), 1);
    assert_int_equal(readable((char *)&system, 1), 1);
}

static void new_memory_is_found_but_garbage_costs_no_reading(void **state)
{
    (void)state;
    open_space();
    char *memory = map(NULL, 1 << 12, MAP_PRIVATE, -1);
    assert_true(address_space_begin_tick(&space, clock_monotonic()));
    assert_int_equal(readable(memory, 8), 8);
    /* The readings themselves may grow this process. */
    int rereadings = 0;
    for (int i = 0; i < 20; i++) {
        double read_time = space.read_time;
        assert_true(address_space_begin_tick(&space, read_time));
        assert_null(address_space_find(&space, 1ULL << 62));
        rereadings += space.read_time != read_time;
    }
    assert_in_range(rereadings, 0, 10);
}

int main(void)
{
    page = (size_t)getpagesize();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(shared_and_device_mappings_are_left_untouched, close_space),
        cmocka_unit_test_teardown(a_replaced_mapping_is_noticed_long_before_the_table_is_due, close_space),
        cmocka_unit_test_teardown(a_new_kernel_confirms_a_suspect_mapping_at_once, close_space),
        cmocka_unit_test_teardown(new_memory_is_found_but_garbage_costs_no_reading, close_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
