/* Decodes the tables that give each instruction's line. Their format changed in 3.10 and in 3.11. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct line_table {
    uint8_t *data;
    size_t size;
    int32_t first_line;
};

/* `instruction` counts units of two bytes. Returns 0 for an instruction that has no line. */
uint32_t line_table_find(const struct line_table *table, unsigned minor, uint32_t instruction);
