#include "base/url.h"

#include <ctype.h>
#include <string.h>

void url_append_encoded(struct buffer *out, const char *text, const char *plain)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        buffer_printf(out, (isascii(byte) && isalnum(byte)) || strchr(plain, byte) ? "%c" : "%%%02X", byte);
    }
}
