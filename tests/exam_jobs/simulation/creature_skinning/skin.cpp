#include <array>
#include <cmath>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

constexpr int side = 150;
constexpr int vertices = side * side;
using Faces = std::vector<std::array<int, 3>>;
using Rings = std::vector<std::vector<int>>;

Faces triangulate()
{
    Faces faces;
    for (int v = 0; v < vertices - side; v++) {
        if (v % side == side - 1)
            continue;
        faces.push_back({v, v + 1, v + side});
        faces.push_back({v + 1, v + side + 1, v + side});
    }
    return faces;
}

Rings find_neighbours(const Faces &faces)
{
    std::map<int, std::set<int>> edges;
    for (const auto &face : faces)
        for (int a : face)
            for (int b : face)
                if (a != b)
                    edges[a].insert(b);
    Rings rings(vertices);
    for (const auto &[v, ring] : edges)
        rings[v].assign(ring.begin(), ring.end());
    return rings;
}

void relax(std::vector<double> &height, const Rings &rings)
{
    for (int v = 0; v < vertices; v++) {
        double sum = 0;
        for (int other : rings[v])
            sum += height[other];
        height[v] = 0.5 * (height[v] + sum / static_cast<double>(rings[v].size()));
    }
}

int main(int argc, char **argv)
{
    const bool fixed = argc > 1 && std::string(argv[1]) == "--fixed";
    const Faces faces = triangulate();
    std::vector<double> height(vertices);
    Rings rings;
    double motion = 0;
    for (int frame = 0; frame < 220; frame++) {
        for (int v = 0; v < vertices; v++)
            height[v] = std::sin(0.01 * v + 0.1 * frame);
        if (!fixed || rings.empty())
            rings = find_neighbours(faces);
        for (int pass = 0; pass < 4; pass++)
            relax(height, rings);
        motion += std::abs(height[vertices / 2]);
    }
    std::cout << "motion " << motion << '\n';
}
