#include <algorithm>
#include <cstdint>
#include <iostream>
#include <thread>
#include <vector>

constexpr std::uint32_t ITEMS = 8192;
constexpr std::uint32_t DEGREE = 16;
using Counts = std::vector<std::uint32_t>;

static std::uint32_t draw(std::uint64_t &state)
{
    state = (state * 6364136223846793005ULL) + 1442695040888963407ULL;
    return static_cast<std::uint32_t>(state >> 33U);
}

static Counts load_edges()
{
    std::uint64_t state = 1;
    Counts edges(static_cast<std::size_t>(ITEMS) * DEGREE);
    std::generate(edges.begin(), edges.end(), [&] { return draw(state) % ITEMS; });
    return edges;
}

static Counts walk(const Counts &edges, std::uint64_t state)
{
    Counts visits(ITEMS);
    for (std::uint32_t trip = 0; trip < 25000000; trip++) {
        std::uint32_t item = trip % ITEMS;
        for (int hop = 0; hop < 30; hop++) {
            item = edges[(item * DEGREE) + (draw(state) % DEGREE)];
            visits[item]++;
        }
    }
    return visits;
}

int main()
{
    const Counts edges = load_edges();
    Counts other;
    std::thread helper([&] { other = walk(edges, 2); });
    Counts visits = walk(edges, 3);
    helper.join();
    for (std::uint32_t item = 0; item < ITEMS; item++) {
        visits[item] += other[item];
    }
    std::cout << "top item " << std::max_element(visits.begin(), visits.end()) - visits.begin() << '\n';
}
