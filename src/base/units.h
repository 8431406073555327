/* Quantities as people write them. An unknown (NAN) one reads "unknown". */
#pragma once

#include <stdbool.h>

#define HOUR_SECONDS 3600.0
#define DAY_SECONDS 86400.0
#define KIB 1024.0
#define MIB (1024.0 * KIB)
#define GIB (1024.0 * MIB)
#define JOULES_PER_KWH 3.6e6

/* Gives the ending of a noun that follows this number. */
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* A quantity is returned by value, so that several can go into one printf. */
struct quantity {
    char text[48];
};

enum scale {
    SCALE_BYTES,
    SCALE_TIME,
    SCALE_ENERGY,
    SCALE_POWER,
    SCALE_MASS,
};

struct scale_unit {
    const char *name;
    double size;
};

/* Gives the unit that format_beside takes for values up to `largest`. */
struct scale_unit scale_unit_for(enum scale scale, double largest);

/* Rounds to a millionth, or to six digits if the value is small. Gives NAN for an infinity. */
double round_for_storage(double value);

/* Writes about three significant digits, without an exponent: 0.0123, 1.23, 123, 12345. */
struct quantity format_number(double value);
/* Writes a job's own score with up to seven digits, as in 0.9231, 1e-09 or -76.02677, and a whole one in full. */
struct quantity format_result(double value);
/* Does the same, with as many more digits as tell it from `other`. */
struct quantity format_result_beside(double value, double other);
/* Writes the nearest whole number, followed by `unit`. NAN gives `fallback`. */
struct quantity format_whole(double value, const char *unit, const char *fallback);
struct quantity format_percent(double percent);
/* Writes the number to a hundredth, without the word "cores". */
struct quantity format_cores(double cores);
/* Writes a value in the one unit that suits values up to `largest`. A time is then in ms, s, min or h, and never in
 * two of them. What would round to zero reads "<0.001 GiB". */
struct quantity format_beside(enum scale scale, double value, double largest);
struct quantity format_bytes(double bytes);
struct quantity format_duration(double seconds);
struct quantity format_energy(double joules);
struct quantity format_power(double watts);
struct quantity format_mass(double grams);

/* Reads a plain finite decimal number, and nothing after it. */
bool parse_number(const char *text, double *value);
/* Also reads "nan" and "inf" in their usual spellings, and takes spaces around the number. */
bool parse_any_number(const char *text, double *value);
/* Reads such a number that is followed by this suffix, with or without a space. */
bool parse_number_with_suffix(const char *text, const char *suffix, double *value);
/* Reads a number with a unit from µJ to MWh. */
bool parse_energy(const char *text, double *joules);
/* Reads a number with mg, g or kg. */
bool parse_mass(const char *text, double *grams);
/* Reads seconds, or numbers with ms, s, m, h or d: "0.5", "500ms", "1h30m". */
bool parse_duration(const char *text, double *seconds);
/* Reads a size with its unit, or 0. "40GiB" and "40G" are powers of 1024, and "40GB" of 1000. */
bool parse_bytes(const char *text, double *bytes);
