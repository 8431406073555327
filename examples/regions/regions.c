/* cc regions.c $(pkg-config --cflags --libs jobmeter) -o regions && jobmeter run ./regions */
#include <jobmeter.h>
#include <stdio.h>

int main(void)
{
    double sum = 0;
    for (int step = 0; step < 10; step++) {
        jobmeter_begin("solve");
        for (int i = 1; i <= 5000000; i++)
            sum += 1.0 / i;
        jobmeter_count("terms", 5000000);
        jobmeter_end("solve");
    }
    jobmeter_result("answer", sum);
    printf("%f\n", sum);
    return 0;
}
