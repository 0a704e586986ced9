#include "lib/plan/drafts.h"

#include "lib/base/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum {
    RANDOM_LETTERS = 6 /* as mkstemp draws */
};

/* What follows a file's name in that of its draft or backup: "~", ".tmp", ".4711", ".aB3xYz". */
static bool is_passing_ending(const char *ending)
{
    static const char *const words[] = {"tmp",  "temp", "new", "lock", "bak",
                                        "orig", "old",  ".sw", "save"};
    size_t length = strlen(ending);
    size_t last = 0;

    if (!length || isalpha((unsigned char)ending[0]))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(ending, words[i]))
            return true;
    while (last < length && isalnum((unsigned char)ending[length - last - 1]))
        last++;
    return !last || last >= RANDOM_LETTERS || isdigit((unsigned char)ending[length - 1]);
}

bool drafts_has_name(const char *name, const string_list *secrets)
{
    /* Those of sed, perl, mktemp, Python, Rust and GLib. */
    static const char *const patterns[] = {"sed??????",   "XX??????",   "tmp.??????????",
                                           "tmp????????", ".tmp??????", ".goutputstream-*"};

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (name[0] == patterns[i][0] && fnmatch(patterns[i], name, 0) == 0 &&
            !strchr(name + 4, '.'))
            return true;
    VEC_EACH (secret, secrets) {
        const char *own = path_name(*secret);
        for (size_t start = 0; start <= (name[0] == '.' || name[0] == '#'); start++)
            if (name[start] == own[0] && !strncmp(name + start, own, strlen(own)) &&
                is_passing_ending(name + start + strlen(own)))
                return true;
    }
    return false;
}
