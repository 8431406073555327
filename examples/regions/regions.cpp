// cmake -S . -B build && cmake --build build && jobmeter run build/regions
#include <jobmeter.h>

#include <algorithm>
#include <random>
#include <vector>

int main()
{
    std::vector<unsigned> numbers(100000);
    std::mt19937 random{std::random_device{}()};
    for (int step = 0; step < 10; step++) {
        std::generate(numbers.begin(), numbers.end(), std::ref(random));
        const jobmeter::region solve("solve");
        std::sort(numbers.begin(), numbers.end());
        jobmeter_count("terms", static_cast<double>(numbers.size()));
    }
    jobmeter_result("answer", numbers[numbers.size() / 2]);
}
