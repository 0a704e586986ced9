/* sbxctl secret: root's store. No value is ever printed, or taken from the command line. */
#include "ctl/command.h"
#include "lib/base/log.h"
#include "lib/credentials/nature.h"
#include "lib/daemon/store.h"
#include "lib/wire/daemon.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    TERMINAL_LINE_LIMIT = 4095 /* the kernel drops the rest of a line, and gives no sign */
};

/* An editor or `echo` adds a line end, and Windows a byte order mark; neither is meant. */
static char *trim(char *value)
{
    size_t length = strlen(value);

    while (length && (value[length - 1] == '\n' || value[length - 1] == '\r'))
        value[--length] = '\0';
    return value + (strncmp(value, BYTE_ORDER_MARK, 3) ? 0 : 3);
}

static bool read_value(char **value, struct arena *arena, struct error *err)
{
    if (isatty(STDIN_FILENO)) {
        *value = getpass("Value (not shown): ");
        if (!*value)
            return error_set(err, "cannot read the value: %m");
        return strlen(*value) < TERMINAL_LINE_LIMIT ||
               error_set(
                   err,
                   "a terminal cuts a line at %d bytes, so nothing was stored; pipe the value in",
                   TERMINAL_LINE_LIMIT);
    }
    *value = arena_alloc(arena, DAEMON_SECRET_LIMIT + 2);
    size_t length = fread(*value, 1, DAEMON_SECRET_LIMIT + 1, stdin);
    if (ferror(stdin))
        return error_set(err, "cannot read the value from stdin: %m");
    if (length > DAEMON_SECRET_LIMIT)
        return error_set(err, "a secret may have at most %d bytes", DAEMON_SECRET_LIMIT);
    return strlen(*value) == length ||
           error_set(err, "the value holds a NUL byte, which no variable can; if the file is "
                          "UTF-16, save it as UTF-8");
}

static bool set(struct arena *arena, const char *name, struct error *err)
{
    char *value;

    if (!store_check_name(name, err) || !read_value(&value, arena, err))
        return false;
    value = trim(value);
    if (!value[0])
        return error_set(err, "the value is empty, so nothing was stored; give it on stdin");
    if (!store_set(arena, name, value, err))
        return false;
    if (nature_of(value, name, true) != NATURE_SECRET)
        log_line("%s is stored, but will never be put into a request: its value is " NATURE_PROBLEM
                 "; use a longer, random one",
                 name);
    return true;
}

static bool list(struct arena *arena, struct error *err)
{
    string_list names;

    if (!store_list(&names, arena, err))
        return false;
    VEC_EACH (name, &names)
        puts(*name);
    return true;
}

static int run(struct arena *arena, char **words)
{
    bool lists = words[0] && !strcmp(words[0], "list") && !words[1];
    bool names = words[0] && words[1] && !words[2];
    bool sets = names && !strcmp(words[0], "set");
    struct error err;

    if (!lists && !sets && !(names && !strcmp(words[0], "remove")))
        return EXIT_USAGE;
    if (geteuid() != 0) {
        log_line("only root can manage secrets");
        return EXIT_FAILURE;
    }
    prctl(PR_SET_DUMPABLE, 0);
    if (lists  ? list(arena, &err)
        : sets ? set(arena, words[1], &err)
               : store_remove(arena, words[1], &err))
        return EXIT_SUCCESS;
    log_line("%s", err.text);
    return EXIT_FAILURE;
}

CTL_COMMAND(secret, "set NAME | list | remove NAME",
            "manage root's secrets; set takes the value on stdin", run);
