// Blocks in a known chain of calls.
#include <map>
#include <string>
#include <unistd.h>

namespace {
__attribute__((noinline)) long stay(const std::string &text)
{
    char byte;
    return read(STDIN_FILENO, &byte, 1) + static_cast<long>(text.size());
}
}

namespace physics {
template <typename T> struct Solver {
    template <typename Step> __attribute__((noinline)) long operator()(Step step) const { return step(1) + 1; }
};

template <typename T> __attribute__((noinline)) std::string solve(const T &table)
{
    auto step = [&](int count) __attribute__((noinline)) { return stay(table.begin()->first) + count; };
    return std::to_string(Solver<double>()(step));
}

struct Grid {
    __attribute__((noinline)) bool operator<(const Grid &) const
    {
        return solve(std::map<std::string, int>{{"a", 1}}).empty();
    }
};
}

int main()
{
    return physics::Grid() < physics::Grid() ? 2 : 3;
}
