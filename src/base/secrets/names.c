/* Judges the name of an option, variable, header or field word by word, so that "--hf-token" and "apiKey" count and
 * "--tokenizer", "--max-tokens" and "--key-column" do not. */
#include "base/memory.h"
#include "base/secrets/parts.h"
#include "base/shell.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define WORD_SIZE 48

static const char granting[] = " api access auth license licence secret private priv account master encryption ";

/* After one of these, "pass" and its like can only mean a password. */
static const char accounts[] =
    " db database sql mysql pg postgres mongo redis ldap smtp mail ftp ssh proxy root admin user ";

static const struct secret_noun {
    const char *text;
    enum secrecy secrecy;
    bool may_be_joined; /* It also counts as the end of a word, as in PGPASSWORD. */
    /* These words give it another meaning if they come before it. NULL if it has no other. */
    const char *ordinary_after;
} nouns[] = {
    {"password", SECRECY_CERTAIN, true},
    {"passwords", SECRECY_CERTAIN, true},
    {"passwd", SECRECY_CERTAIN, true},
    {"passphrase", SECRECY_CERTAIN, true},
    {"passcode", SECRECY_CERTAIN, true},
    {"authorization", SECRECY_CERTAIN, true},
    {"secret", SECRECY_LIKELY, true},
    {"secrets", SECRECY_LIKELY, true},
    {"credential", SECRECY_LIKELY, true},
    {"credentials", SECRECY_LIKELY, true},
    {"creds", SECRECY_LIKELY, true},
    {"cred", SECRECY_LIKELY},
    {"cookie", SECRECY_LIKELY, true},
    {"cookies", SECRECY_LIKELY},
    {"bearer", SECRECY_LIKELY},
    {"jwt", SECRECY_LIKELY},
    {"otp", SECRECY_LIKELY},
    {"psk", SECRECY_LIKELY},
    {"pwd", SECRECY_LIKELY, true, " old "},
    {"pw", SECRECY_LIKELY, true, " "},
    {"auth", SECRECY_LIKELY, true, " "},
    {"pat", SECRECY_LIKELY, false, " "},
    {"sig", SECRECY_LIKELY, false, " kill stop "},
    {"signature", SECRECY_LIKELY, true, " serving model function "},
    {"pass", SECRECY_LIKELY, true,
     " by com sur over under low high band multi single one two first second last forward backward render sub ask "
     "per must llvm opt f r "},
    {"token", SECRECY_LIKELY, true,
     " max min num n per pad padding eos bos eot eod unk sep cls mask stop start end special first last next new "
     "image video audio class instance placeholder initializer prefix suffix blank sub de multi single total batch "
     "input output prompt think "},
    {"key", SECRECY_LIKELY, true,
     " mon tur hot don hoc joc whis low sort group join merge primary foreign unique partition shard row column "
     "index lookup cache dict json input output text label target prompt response answer question image content "
     "message messages data dataset metric monitor reward loss score batch feature obs model config state split id "
     "name time object public pub host recv by per query chosen rejected "},
    {"keys", SECRECY_POSSIBLE, true, " "},
    {"tokens", SECRECY_POSSIBLE, true, " "},
};

/* After the noun, these name something about the secret and not the secret. */
static const char describing[] =
    " file files filename path dir directory folder url uri endpoint host server port sock socket fd stdin env var "
    "variable name names id ids user username column columns col cols field fields type types kind format mode "
    "method scheme provider backend plugin helper command cmd store ring length len size bits dim count limit "
    "budget ttl timeout lifetime expiry expiration interval policy prompt prefix algorithm alg version region "
    "enabled required from samesite jar txt json yaml yml pem py sh csv ";

/* Before the noun, these make a switch of it. */
static const char switching[] = " no ask use with without enable disable skip show print generate require check ";

static const char *read_word(const char *name, const char *end, char word[WORD_SIZE])
{
    size_t used = 0;
    while (name < end && !isalpha((unsigned char)*name))
        name++;
    for (const char *start = name; name < end && isalpha((unsigned char)*name); name++) {
        if (name > start && isupper((unsigned char)*name) && islower((unsigned char)name[-1]))
            break;
        if (used + 1 < WORD_SIZE)
            word[used++] = (char)tolower((unsigned char)*name);
    }
    word[used] = '\0';
    return name;
}

/* `is_ambiguous` says whether the noun may yet turn out to describe something else, as in "token_dropout". */
static enum secrecy rate_word(const char *word, const char *previous, bool *is_ambiguous)
{
    size_t length = strlen(word);
    for (const struct secret_noun *noun = nouns; noun < nouns + COUNT_OF(nouns); noun++) {
        size_t own = strlen(noun->text);
        if (length < own || (length > own && !noun->may_be_joined) || memcmp(word + length - own, noun->text, own) != 0)
            continue;
        char joined[WORD_SIZE];
        text_copy(joined, length - own + 1, word);
        const char *qualifier = *joined ? joined : previous;
        bool grants = word_is_in(qualifier, granting);
        if (noun->secrecy == SECRECY_POSSIBLE && !grants)
            return SECRECY_NONE;
        if (noun->ordinary_after && word_is_in(qualifier, noun->ordinary_after))
            return SECRECY_NONE;
        if (word_is_in(noun->text, " pass pw pwd ") && word_is_in(qualifier, accounts)) {
            *is_ambiguous = false;
            return SECRECY_CERTAIN;
        }
        *is_ambiguous = noun->ordinary_after && !grants;
        return noun->secrecy == SECRECY_POSSIBLE ? SECRECY_LIKELY : noun->secrecy;
    }
    return SECRECY_NONE;
}

enum secrecy secret_name_rate(const char *name, size_t length)
{
    char word[WORD_SIZE], previous[WORD_SIZE] = "";
    enum secrecy secrecy = SECRECY_NONE;
    bool is_ambiguous = false, is_switch = false, is_flag = *name == '-', is_variable = true;
    for (size_t i = 0; i < length && is_variable; i++)
        is_variable = !islower((unsigned char)name[i]);
    for (const char *end = name + length; name = read_word(name, end, word), *word;) {
        enum secrecy own = rate_word(word, previous, &is_ambiguous);
        if (!*previous)
            is_switch = is_flag && word_is_in(word, switching);
        if (own)
            secrecy = own;
        else if (secrecy && word_is_in(word, describing))
            secrecy = SECRECY_NONE;
        else if (secrecy)
            secrecy = is_ambiguous && !is_variable ? SECRECY_POSSIBLE : SECRECY_LIKELY;
        text_copy(previous, sizeof(previous), word);
    }
    return secrecy && is_switch ? SECRECY_POSSIBLE : secrecy;
}

bool secret_name_is_of_identifier(const char *name, size_t length)
{
    char word[WORD_SIZE];
    bool is_identifier = false;
    for (const char *end = name + length; name = read_word(name, end, word), *word;)
        is_identifier =
            word_is_in(word, " id ids uuid guid commit sha hash rev revision git digest checksum md gpu mig "
                             "version devices subscription tenant ");
    return is_identifier;
}
