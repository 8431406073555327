#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <string_view>
#include <vector>

using Table = std::vector<std::vector<float>>;
constexpr std::size_t UNITS = 300;

struct Path {
    float score;
    std::size_t last;
};

static Table load_bigrams()
{
    Table table(UNITS, std::vector<float>(UNITS));
    for (std::size_t i = 0; i < UNITS * UNITS; i++) {
        table[i / UNITS][i % UNITS] = -std::log(static_cast<float>(2 + (i * 7919 % 1009)));
    }
    return table;
}

static void extend(const Table &bigrams, Path path, std::size_t frame, bool fixed, std::vector<Path> &out)
{
    const Table local = fixed ? Table() : bigrams;
    const auto &row = (fixed ? bigrams : local)[path.last];
    for (std::size_t unit = 0; unit < UNITS; unit++) {
        const float acoustic = static_cast<float>(((frame * 31) + (unit * 17)) % 101) / 20;
        out.push_back({path.score + row[unit] - acoustic, unit});
    }
}

static void prune(std::vector<Path> &paths)
{
    std::partial_sort(paths.begin(), paths.begin() + 8, paths.end(), [](Path a, Path b) { return a.score > b.score; });
    paths.resize(8);
}

int main(int argc, char **argv)
{
    const bool fixed = argc > 1 && std::string_view(argv[1]) == "--fixed";
    const Table bigrams = load_bigrams();
    std::vector<Path> beam{{0, 0}};
    std::vector<Path> next;
    for (std::size_t frame = 0; frame < 20000; frame++) {
        next.clear();
        for (const Path path : beam) {
            extend(bigrams, path, frame, fixed, next);
        }
        prune(next);
        beam.swap(next);
    }
    std::cout << beam[0].score << '\n';
}
