/* sbxctl secret: root's store. No value is ever printed, or taken from the command line. */
#include "ctl/admin.h"
#include "ctl/command.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/credentials/nature.h"
#include "lib/daemon/places.h"
#include "lib/daemon/store.h"
#include "lib/wire/daemon.h"

#include <json-c/json.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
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

/* The daemon knows an account by the name that its uid has. NULL if there is no such user. */
static const char *canonical_name(struct arena *arena, const char *user)
{
    const struct passwd *entry = getpwnam(user);

    entry = entry ? getpwuid(entry->pw_uid) : NULL;
    return entry ? arena_strdup(arena, entry->pw_name) : NULL;
}

static bool set(struct arena *arena, const char *name, const char *given_user, struct error *err)
{
    const char *user = given_user ? canonical_name(arena, given_user) : NULL;
    char *value;

    if (given_user && !user)
        return error_set(err, "there is no user %s, so nothing was stored", given_user);
    if (!store_check_name(name, err) || !read_value(&value, arena, err))
        return false;
    value = trim(value);
    if (!value[0])
        return error_set(err, "the value is empty, so nothing was stored; give it on stdin");
    if (!store_set(arena, name, user, value, err))
        return false;
    admin_record(arena, "secret set", name, user);
    if (nature_of(value, name, true) != NATURE_SECRET)
        log_line("%s is stored, but will never be put into a request: its value is " NATURE_PROBLEM
                 "; use a longer, random one",
                 name);
    return true;
}

/* The user may have been deleted since. */
static bool unset(struct arena *arena, const char *name, const char *given_user, struct error *err)
{
    const char *user = given_user ? canonical_name(arena, given_user) ?: given_user : NULL;

    if (!store_remove(arena, name, user, err))
        return false;
    admin_record(arena, "secret remove", name, user);
    return true;
}

struct row {
    const char *name;
    const char *user; /* NULL for all accounts */
    long age;         /* in seconds */
};

typedef VEC(struct row) row_list;

static const char *describe_age(struct arena *arena, long seconds)
{
    static const struct {
        long seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    size_t unit = 0;

    while (unit + 1 < COUNT_OF(units) && seconds < units[unit].seconds)
        unit++;
    return arena_printf(arena, "%ld%c", seconds / units[unit].seconds, units[unit].letter);
}

static void print_table(struct arena *arena, const row_list *rows)
{
    int width = 0;

    VEC_EACH (row, rows)
        if (width < (int)strlen(row->name))
            width = (int)strlen(row->name);
    VEC_EACH (row, rows)
        printf("%-*s  set %4s ago  for %s\n", width, row->name, describe_age(arena, row->age),
               row->user ? text_escape(arena, row->user) : "all accounts");
}

static void print_json(struct arena *arena, const row_list *rows)
{
    json_object *all = json_object_new_array();

    VEC_EACH (row, rows) {
        json_object *one = json_object_new_object();
        json_object_object_add(one, "name", json_object_new_string(row->name));
        json_object_object_add(one, "user",
                               row->user ? json_object_new_string(text_for_json(arena, row->user))
                                         : NULL);
        json_object_object_add(one, "age", json_object_new_int64(row->age));
        json_object_array_add(all, one);
    }
    puts(json_object_to_json_string_ext(all, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(all);
}

static bool list(struct arena *arena, bool json, struct error *err)
{
    string_list keys;
    row_list rows = {0};
    struct stat info;

    if (!store_list(&keys, arena, err))
        return false;
    VEC_EACH (key, &keys) {
        const char *at = strchr(*key, '@');
        if (stat(path_join(arena, SECRETS_FOLDER, *key), &info) < 0)
            continue;
        long age = time(NULL) - info.st_mtime;
        VEC_PUSH(arena, &rows,
                 (struct row){arena_strndup(arena, *key, strcspn(*key, "@")), at ? at + 1 : NULL,
                              age > 0 ? age : 0});
    }
    (json ? print_json : print_table)(arena, &rows);
    return true;
}

struct arguments {
    const char *action;
    const char *name;
    const char *user;
    bool json;
};

/* A stray word may be a value, so none is quoted back. */
static bool parse(struct arguments *arguments, char **words)
{
    for (; *words; words++) {
        const char **slot = arguments->action ? &arguments->name : &arguments->action;
        const char *word = *words;
        if (!strcmp(word, "--json")) {
            arguments->json = true;
            continue;
        }
        if (!strcmp(word, "--user") || !strncmp(word, "--user=", strlen("--user="))) {
            slot = &arguments->user;
            word = strchr(word, '=') ? strchr(word, '=') + 1 : *++words;
        }
        if (!word || *slot)
            return false;
        *slot = word;
    }
    if (arguments->action && !strcmp(arguments->action, "list"))
        return !arguments->name && !arguments->user;
    return arguments->name && !arguments->json &&
           (!strcmp(arguments->action, "set") || !strcmp(arguments->action, "remove"));
}

static int run(struct arena *arena, char **words)
{
    struct arguments arguments = {0};
    struct error err;

    if (!parse(&arguments, words))
        return EXIT_USAGE;
    if (geteuid() != 0) {
        log_line("only root can manage secrets");
        return EXIT_FAILURE;
    }
    prctl(PR_SET_DUMPABLE, 0);
    if (!arguments.name ? list(arena, arguments.json, &err)
                        : (strcmp(arguments.action, "set") ? unset : set)(arena, arguments.name,
                                                                          arguments.user, &err))
        return EXIT_SUCCESS;
    log_line("%s", err.text);
    return EXIT_FAILURE;
}

CTL_COMMAND(secret, "set|remove [--user USER] NAME | list [--json]",
            "manage root's secrets, for one account or all; set takes the value on stdin", run);
