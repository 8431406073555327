// Usage: mistakes SECONDS NAME. It prints how many rounds it did. With "_fixed" after a name, the mistake is left out.
#include <chrono>
#include <fstream>
#include <regex>
#include <string>
#include <unistd.h>

static volatile long sink;

static void write_lines(long count, bool flushes)
{
    std::ofstream out("lines");
    for (long i = 0; i < count; i++)
        flushes ? out << "item " << i << std::endl : out << "item " << i << '\n';
}

static void write_records(long count, bool is_buffered)
{
    FILE *out = fopen("records", "w");
    for (long i = 0; i < count; i++)
        sink = is_buffered ? (long)fwrite(&i, sizeof(i), 1, out) : write(fileno(out), &i, sizeof(i));
    fclose(out);
}

static void read_files(long count, bool reopens)
{
    std::ofstream("item") << "a short record\n";
    char text[16];
    FILE *all = fopen("/dev/zero", "r");
    for (long i = 0; i < count; i++) {
        FILE *in = reopens ? fopen("item", "r") : all;
        sink = (long)fread(text, 1, sizeof(text), in);
        if (reopens)
            fclose(in);
    }
    fclose(all);
}

static void match_lines(long count, bool compiles)
{
    const std::regex once("[a-z]+ [0-9]+");
    for (long i = 0; i < count; i++)
        sink = compiles ? std::regex_match("item 12", std::regex("[a-z]+ [0-9]+")) : std::regex_match("item 12", once);
}

int main(int, char **argv)
{
    std::string name = argv[2];
    bool is_fixed = name.find("_fixed") != std::string::npos;
    auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::stol(argv[1]));
    long rounds = 0;
    for (; std::chrono::steady_clock::now() < end; rounds++) {
        if (name.find("endl") == 0)
            write_lines(100000, !is_fixed);
        else if (name.find("tiny_writes") == 0)
            write_records(100000, is_fixed);
        else if (name.find("small_files") == 0)
            read_files(20000, !is_fixed);
        else
            match_lines(2000, !is_fixed);
    }
    printf("%ld\n", rounds);
}
