/*
 * Hides other users' homes from an enrolled account. The folders that hold homes are denied whole,
 * which takes in the homes that are made later. /etc/passwd names the rest. A directory service
 * cannot be asked for all its users, so with one such folders are also looked for by name.
 */
#include "lib/plan/homes.h"

#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REASON "other users' homes are hidden from an enrolled account"

enum {
    PASSWD_SHELL = 6,
    FIRST_USER = 1000, /* lower ids are the system's */
    NOBODY = 65534,
};

/* A folder of such a name that holds one home is taken to hold nothing but homes. */
static const char *const holder_names[] = {"home",    "homes", "home[0-9]*",
                                           "nfshome", "users", "people"};

/* Homebrew on Linux lives in a home of its own, for everyone. */
static const char shared_tools[] = "/home/linuxbrew/.linuxbrew";

struct homes {
    struct builder *builder;
    const char *own;   /* the account's, by its real path; or NULL */
    string_list links; /* in /home */
    bool links_known;
};

/* Returns the real path if this call has denied it. */
static const char *deny_tree(const struct homes *homes, const char *path)
{
    struct builder *builder = homes->builder;
    const char *real = builder_folder(builder, path);
    bool in_own = real && homes->own && path_within(real, homes->own);

    if (!real || credentials_is_system_path(real) || path_within(real, "/tmp") ||
        path_within(real, "/dev") || !strcmp(real, "/var/tmp") ||
        (in_own ? !strcmp(real, homes->own) : default_deny_covers(builder, real)))
        return NULL;
    default_deny_add(builder, real, REASON);
    return real;
}

static bool is_holder(const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(holder_names); i++)
        if (fnmatch(holder_names[i], path_name(folder), FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* Large sites put a level or two between, as in /srv/home/a/alice. */
static void deny_holders_above(const struct homes *homes, const char *home)
{
    while ((home = path_parent(homes->builder->arena, home))[1])
        if (is_holder(home))
            deny_tree(homes, home);
}

/* Most system accounts have "/", a folder of programs or a server's files as their home. */
static bool lives_there(struct builder *builder, uid_t uid, const char *home, const char *shell)
{
    const char *program = strrchr(shell, '/') ?: shell;
    struct stat info;

    if (uid == 0 || (uid >= FIRST_USER && uid != NOBODY))
        return true;
    return strcmp(program, "/nologin") != 0 && strcmp(program, "/false") != 0 &&
           builder_stat(builder, home, &info, 0) && info.st_uid == uid;
}

static void take_line(const struct homes *homes, const char *line)
{
    struct arena *arena = homes->builder->arena;
    const char *home = account_field(arena, line, PASSWD_HOME);
    const char *shell = account_field(arena, line, PASSWD_SHELL);

    if (!shell || home[0] != '/')
        return;
    uid_t uid = (uid_t)strtoul(account_field(arena, line, ACCOUNT_ID), NULL, 10);
    const char *parent = path_parent(arena, home);
    /* A host may have thousands of these, and they take no system call. */
    if (homes->links_known && !strcmp(parent, "/home") && !string_list_has(&homes->links, home))
        return;
    if (!lives_there(homes->builder, uid, home, shell))
        return;
    deny_holders_above(homes, home);
    deny_tree(homes, home);
}

/* Where `useradd -m` would put the next home. */
static void deny_next_holder(const struct homes *homes)
{
    char *rest = builder_read(homes->builder, "/etc/default/useradd", ACCOUNT_FILE_LIMIT, NULL);

    for (char *line; (line = strsep(&rest, "\r\n"));)
        if (!strncmp(line, "HOME=/", strlen("HOME=/")))
            deny_tree(homes, line + strlen("HOME="));
}

static bool has_directory_service(struct builder *builder)
{
    static const char *local[] = {"files", "compat", "systemd", "db", "altfiles", "cache"};
    char *rest = builder_read(builder, "/etc/nsswitch.conf", ACCOUNT_FILE_LIMIT, NULL);
    const string_list known = {local, COUNT_OF(local), COUNT_OF(local)};

    for (char *line; (line = strsep(&rest, "\n"));) {
        line = strsep(&line, "#");
        line += strspn(line, " \t");
        if (strcmp(strsep(&line, ":"), "passwd") != 0)
            continue;
        for (const char *word; (word = strsep(&line, " \t\r"));)
            if (word[0] && !strpbrk(word, "[=]") && !string_list_has(&known, word))
                return true;
    }
    return false;
}

/* By listings, since to look a name up could have the automounter call a server. */
static void deny_holders_in(const struct homes *homes, const char *folder)
{
    static const char *system[] = {"/dev", "/etc", "/proc", "/run", "/sys", "/tmp"};
    const string_list passed_over = {system, COUNT_OF(system), COUNT_OF(system)};
    const struct listing *listing = builder_entries(homes->builder, folder);

    VEC_EACH (entry, &listing->entries) {
        const char *path = path_join(homes->builder->arena, folder, entry->name);
        if (is_holder(path))
            deny_tree(homes, path);
        else if (!folder[1] && entry->type == DT_DIR && !string_list_has(&passed_over, path))
            deny_holders_in(homes, path);
    }
}

void homes_deny(struct builder *builder, bool shows_own)
{
    struct arena *arena = builder->arena;
    /* Not HOME, which the caller sets. */
    const char *own = account_field(arena, builder->account.line, PASSWD_HOME);
    char *rest = builder_read(builder, "/etc/passwd", ACCOUNT_FILE_LIMIT, NULL);
    struct homes homes = {.builder = builder,
                          .own = own && own[0] == '/' ? builder_own_folder(builder, own) : NULL,
                          .links = builder_list(builder, "/home", DT_LNK)};

    homes.links_known = builder_access(builder, "/home", R_OK) &&
                        (!homes.links.count || path_within(homes.links.items[0], "/home"));
    deny_tree(&homes, "/home");
    deny_next_holder(&homes);
    if (homes.own && !builder->account.in_file) {
        deny_tree(&homes, path_parent(arena, homes.own));
        deny_holders_above(&homes, homes.own);
    }
    if (has_directory_service(builder))
        deny_holders_in(&homes, "/");
    for (const char *line; (line = strsep(&rest, "\n"));)
        take_line(&homes, line);
    if (!shows_own)
        return;
    if (homes.own && homes.own[1])
        grants_add(builder, RULE_SHOW, own, "the home folder");
    grants_add(builder, RULE_SHOW, shared_tools, "Homebrew's programs");
}
