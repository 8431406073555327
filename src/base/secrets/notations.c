/* Knows ordinary words that change between letters and digits as often as a key does. */
#include "base/secrets/parts.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Random keys of 20 characters reach this share a few times in a thousand, and longer ones far less often. */
#define FAMILIAR_PERCENT 33
#define CARBON_PERCENT 33

/* The names of runs shorten settings and models to these. Of two with the same start, the longer stands first. */
static const char *const terms[] = {
    "accum", "acc",   "adamw", "adam", "alpha", "amp",  "aug",   "base",  "batch", "bert", "beta",  "bf",
    "bsz",   "bs",    "ckpt",  "clip", "cos",   "ctx",  "decay", "depth", "dim",   "dp",   "drop",  "ema",
    "emb",   "epoch", "eps",   "ep",   "exp",   "fold", "fp",    "ft",    "gamma", "ga",   "gbs",   "gpt",
    "gpu",   "head",  "hid",   "img",  "in",    "iter", "kl",    "large", "layer", "len",  "llama", "lora",
    "lr",    "mbs",   "mlp",   "mom",  "net",   "node", "patch", "pp",    "qwen",  "rank", "res",   "run",
    "sd",    "seed",  "seq",   "sft",  "sgd",   "size", "small", "step",  "temp",  "tiny", "top",   "tp",
    "trial", "vit",   "warm",  "wd",   "width", "wu",   NULL};

static size_t term_length(const char *text, size_t length)
{
    for (const char *const *term = terms; *term; term++)
        if (**term == tolower((unsigned char)*text) && strlen(*term) <= length &&
            strncasecmp(text, *term, strlen(*term)) == 0)
            return strlen(*term);
    return 0;
}

/* People choose numbers such as 256, 384 and 100, and write 0.05 as "05". */
static bool is_round(const char *digits, size_t length)
{
    unsigned long number = 0;
    for (size_t i = 0; i < length; i++)
        number = number * 10 + (unsigned long)(digits[i] - '0');
    return length > 1 && (number % 16 == 0 || number % (length == 2 ? 10 : 50) == 0 || number == 1 || number == 5 ||
                          number == 12 || number == 42);
}

/* Returns the length of a number such as "3e4", "1e-5" or "0p1" at the start of the text, or 0. */
static size_t fraction_length(const char *text, size_t length)
{
    size_t last = length > 3 && text_starts_with(text + 1, "e-") ? 3 : 2;
    bool has_sign = last < length && (text[1] == 'e' || text_starts_with(text, "0p"));
    return has_sign && isdigit((unsigned char)text[last]) ? last + 1 : 0;
}

/* The name of a sweep's run often joins its settings, as in "lr3e4bs256wd01ep100seed42". */
static bool is_list_of_settings(const char *text, size_t length)
{
    size_t familiar = 0;
    for (size_t at = 0; at < length;) {
        size_t digits = 0, left = length - at;
        while (digits < left && isdigit((unsigned char)text[at + digits]))
            digits++;
        size_t known = !digits                       ? term_length(text + at, left)
                       : digits == 1                 ? fraction_length(text + at, left)
                       : is_round(text + at, digits) ? digits
                                                     : 0;
        familiar += known;
        at += known ? known : digits ? digits : 1;
    }
    return 100 * familiar >= FAMILIAR_PERCENT * length;
}

/* Between its brackets and bonds, SMILES has only the atoms of organic chemistry, and digits that close rings. */
static bool is_molecule(const char *text, size_t length)
{
    size_t carbons = 0;
    for (size_t i = 0; i < length; i++) {
        if (!strchr("BCNOPSFIHbcnopslr-/" DIGITS, text[i]))
            return false;
        carbons += tolower((unsigned char)text[i]) == 'c';
    }
    return 100 * carbons >= CARBON_PERCENT * length;
}

bool secret_is_notation(const char *text, size_t length)
{
    /* Any hash has many numbers, and an "e" between some. */
    bool is_hexadecimal = strspn(text, DIGITS "abcdefABCDEF") >= length;
    return is_molecule(text, length) || (!is_hexadecimal && is_list_of_settings(text, length));
}
