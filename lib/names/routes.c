#include "lib/names/routes.h"

#include "lib/base/text.h"
#include "lib/names/names.h"
#include "lib/session/address.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* The first part at or after `at` that is not ".". It is empty at the end of the text. */
static const char *first_part(const char *at)
{
    while (*at == '/' || (at[0] == '.' && (at[1] == '/' || !at[1])))
        at++;
    return at;
}

static const char *next_part(const char *part)
{
    return first_part(strchrnul(part, '/'));
}

static bool is_number(const char *part)
{
    size_t digits = strspn(part, "0123456789");

    return digits && (!part[digits] || part[digits] == '/');
}

static bool is_kept_by_host(const char *part)
{
    if (!text_starts_with(part, SESSIONS_PREFIX))
        return false;
    part += strlen(SESSIONS_PREFIX);
    return is_number(part) || name_is(part, "layers") || name_is(part, "home");
}

/* Those of /proc differ from machine to machine. "net" and "mounts" are links into "self". */
static bool is_folder_in_proc(const char *part)
{
    char path[sizeof("/proc/") + NAME_MAX];
    struct stat info;

    snprintf(path, sizeof(path), "/proc/%.*s", (int)strcspn(part, "/"), part);
    return name_is(part, "net") || (lstat(path, &info) == 0 && S_ISDIR(info.st_mode));
}

/* `part` follows "proc". The links of "self" are those of the program outside, and so harmless. */
static bool is_safe_in_proc(const char *part)
{
    static const char *const folders[] = {"",   "..",   "task",   "net",
                                          "ns", "attr", "fdinfo", "map_files"};
    static const char *const doors[] = {"root", "cwd", "fd"};
    const char *entry = next_part(part);

    if (!is_number(part) && !name_is(part, "self") && !name_is(part, "thread-self"))
        return !is_folder_in_proc(part);
    return !name_is_one_of(entry, folders, COUNT_OF(folders)) &&
           !(is_number(part) && name_is_one_of(entry, doors, COUNT_OF(doors)));
}

bool route_is_safe(const char *text, const char *link_name)
{
    for (const char *part = first_part(text), *next; *part; part = next) {
        bool is_proc = name_is(part, "proc");
        next = next_part(part);
        if (is_kept_by_host(part))
            return false;
        if (!is_proc && !name_is(part, "fd"))
            continue;
        if (!*next)
            return !link_name || name_is(link_name, is_proc ? "proc" : "fd");
        /* /dev/fd is a link to /proc/self/fd. */
        if (is_proc ? !name_is(next, "..") && !is_safe_in_proc(next) : name_is(next, ".."))
            return false;
    }
    return true;
}
