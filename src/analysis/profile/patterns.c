#include "analysis/profile/patterns.h"

#include <string.h>

/* Every frame meets some hundred patterns, and fnmatch would convert both texts to wide characters for each. */
static bool matches(const char *text, const char *pattern, const char *end)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (pattern < end && *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star == end) {
            return true;
        } else if (after_star && (retry = strchr(retry + 1, *after_star))) {
            pattern = after_star;
            text = retry;
        } else {
            return false;
        }
    }
    return pattern == end || (*pattern == '*' && pattern + 1 == end);
}

bool matches_any(const char *text, const char *patterns)
{
    for (const char *end;; patterns = end + 1) {
        end = strchrnul(patterns, '|');
        if (matches(text, patterns, end))
            return true;
        if (!*end)
            return false;
    }
}
