#include "analysis/student.h"

#include <math.h>

#define SIMPSON_STEPS 32
#define NEWTON_STEPS 12
#define NORMAL_CRITICAL_VALUE 1.959963985

/* With t = sqrt(freedom) * tan(angle), the density of the angle is this power of its cosine, but for a factor. */
static double density(double angle, double freedom)
{
    return pow(cos(angle), freedom - 1);
}

static double area_up_to(double angle, double freedom)
{
    double step = angle / SIMPSON_STEPS, sum = density(0, freedom) + density(angle, freedom);
    for (int i = 1; i < SIMPSON_STEPS; i++)
        sum += (i % 2 ? 4 : 2) * density(i * step, freedom);
    return sum * step / 3;
}

/* The area is concave, and the normal distribution's value is too small, so Newton's method never overshoots. */
double student_critical_value(double freedom)
{
    double whole_area = sqrt(M_PI) * exp(lgamma(freedom / 2) - lgamma((freedom + 1) / 2));
    double wanted = (0.5 - ONE_SIDED_CHANCE) * whole_area, angle = atan(NORMAL_CRITICAL_VALUE / sqrt(freedom));
    double step = INFINITY;
    for (int i = 0; i < NEWTON_STEPS && step > 1e-9; i++) {
        step = (wanted - area_up_to(angle, freedom)) / density(angle, freedom);
        angle += step;
    }
    return sqrt(freedom) * tan(angle);
}

double student_margin(struct sample_mean sample)
{
    return isnan(sample.deviation) ? NAN
                                   : student_critical_value(sample.count - 1) * sample.deviation / sqrt(sample.count);
}

double student_margin_between(struct sample_mean a, struct sample_mean b)
{
    if (isnan(a.deviation) || isnan(b.deviation))
        return student_margin(isnan(a.deviation) ? b : a) *
               sqrt(1 + (isnan(a.deviation) ? b.count / a.count : a.count / b.count));
    double error_of_a = a.deviation / sqrt(a.count), error = hypot(error_of_a, b.deviation / sqrt(b.count));
    if (error == 0)
        return 0;
    double share_of_a = pow(error_of_a / error, 2), share_of_b = 1 - share_of_a;
    return error *
           student_critical_value(1 / (pow(share_of_a, 2) / (a.count - 1) + pow(share_of_b, 2) / (b.count - 1)));
}
