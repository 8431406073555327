/* Student's t interval for the difference of two means. */
#pragma once

/* Each end of an interval is wrong with this chance, so the two together hold 95%. */
#define ONE_SIDED_CHANCE 0.025

/* `deviation` is NAN if only the mean of the `count` values is known, as it is for a single one. */
struct sample_mean {
    double count, mean, deviation;
};

/* Gives the t that is exceeded with ONE_SIDED_CHANCE. The degrees of freedom need not be whole. */
double student_critical_value(double freedom);
/* Gives half the width of the interval around the mean, or NAN without a deviation. */
double student_margin(struct sample_mean sample);
/* Gives the same for the difference of two means, by Welch's test. A side that lacks a deviation is taken to have the
 * other's, which is Student's pooled test. Gives NAN if both lack it. */
double student_margin_between(struct sample_mean a, struct sample_mean b);
