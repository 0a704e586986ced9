/* What a variable holds, where the script itself cannot have changed it. */
#include "lib/base/variables.h"
#include "lib/command/scanner.h"

#include <ctype.h>
#include <string.h>

enum {
    NAME_LIMIT = 64 /* variables that are looked into */
};

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* There are many ways to set a variable, and each names it with no "$" before or with "=" after. */
static bool may_be_set(const char *text, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = text; (at = strstr(at, name)); at += length) {
        const char *before = at - (at > text && at[-1] == '{');
        if ((at > text && is_name_character(at[-1])) || is_name_character(at[length]))
            continue;
        if (before == text || before[-1] != '$' || at[length + (at[length] == ':')] == '=')
            return true;
    }
    return false;
}

const char *values_lookup(struct scanner *scanner, const char *name, bool *guessed)
{
    struct scan *scan = scanner->scan;

    if (!string_list_has(&scan->steady, name)) {
        if (string_list_has(&scan->unsteady, name) ||
            scan->steady.count + scan->unsteady.count == NAME_LIMIT)
            return NULL;
        bool unsteady = may_be_set(scan->whole, name);
        string_list *names = unsteady ? &scan->unsteady : &scan->steady;
        VEC_PUSH(scan->arena, names, name);
        if (unsteady)
            return NULL;
    }
    if (!strcmp(name, "PWD"))
        return scanner->folder;
    /* bash sets these itself. */
    if (!strncmp(name, "BASH", strlen("BASH")) ||
        script_is_one_of(name,
                         "_ OLDPWD RANDOM SRANDOM REPLY OPTARG UID EUID PPID HOSTNAME SECONDS "
                         "EPOCHSECONDS EPOCHREALTIME LINENO"))
        return NULL;
    const char *value = variables_get(scan->variables, name);
    *guessed |= !value;
    return value ? value : "";
}
