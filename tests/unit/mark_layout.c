/* Jobs may link the library of version 0.1.0, which writes into the table too. The numbers are what that version gives.
 */
#include "marks/calls.h"
#include "marks/table.h"
#include "unit.h"

#include <sys/mman.h>

static void a_short_name_lies_where_the_first_library_puts_it(void **state)
{
    (void)state;
    struct mark_table *table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    table->has_extension = 1;
    mark_begin(table, (struct mark_caller){3}, "forward pass");
    assert_int_equal(table->marks[138].key, 0xfe8e0dda86458a25);
    assert_string_equal(table->marks[138].name, "forward pass");
    assert_int_equal(((const uint32_t *)table)[57000 / sizeof(uint32_t)], 1);
    munmap(table, sizeof(*table));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_short_name_lies_where_the_first_library_puts_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
