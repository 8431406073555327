/* jobmeter-manual, the build's tool that writes documentation from the program's own tables. */
#include "base/text.h"
#include "command/command.h"
#include "manual/generated_parts.h"
#include "manual/man_pages.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    struct error err = {0};
    if (argc == 3 && text_equal(argv[1], "man")) {
        man_pages_write(argv[2]);
        return 0;
    }
    if (argc != 3 || !text_equal(argv[1], "docs")) {
        fputs("Usage: jobmeter-manual man FOLDER     writes the man pages\n"
              "       jobmeter-manual docs FOLDER    renews the generated parts of the Markdown pages\n",
              stderr);
        return USAGE_STATUS;
    }
    if (generated_parts_renew(argv[2], &err) < 0) {
        say("%s", err.message);
        return FAILURE_STATUS;
    }
    return 0;
}
