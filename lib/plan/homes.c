/*
 * Hides other users' homes from an enrolled account. The folders that hold homes are denied whole,
 * which takes in the homes of a directory service and those that are made later. /etc/passwd names
 * the rest.
 */
#include "lib/plan/homes.h"

#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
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
static const char *const holder_names[] = {"home", "homes", "users", "people"};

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

/* As a secret, it spares Landlock granting its entries one by one on the way to our own home. */
static void deny_holder(const struct homes *homes, const char *path)
{
    const char *real = deny_tree(homes, path);

    if (real && homes->own && path_within(homes->own, real))
        builder_add(homes->builder, (struct rule){.kind = RULE_SECRET_LINK, .path = real});
}

static bool is_holder(const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(holder_names); i++)
        if (!strcasecmp(path_name(folder), holder_names[i]))
            return true;
    return false;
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
    if (is_holder(parent))
        deny_holder(homes, parent);
    deny_tree(homes, home);
}

/* Where `useradd -m` would put the next home. */
static void deny_next_holder(const struct homes *homes)
{
    char *rest = builder_read(homes->builder, "/etc/default/useradd", ACCOUNT_FILE_LIMIT, NULL);

    for (char *line; (line = strsep(&rest, "\r\n"));)
        if (!strncmp(line, "HOME=/", strlen("HOME=/")))
            deny_holder(homes, line + strlen("HOME="));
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
    deny_holder(&homes, "/home");
    deny_next_holder(&homes);
    /* A directory service cannot be asked for all its users, whose homes lie beside this one. */
    if (homes.own && !builder->account.in_file)
        deny_holder(&homes, path_parent(arena, homes.own));
    for (const char *line; (line = strsep(&rest, "\n"));)
        take_line(&homes, line);
    if (!shows_own)
        return;
    if (homes.own && homes.own[1])
        grants_add(builder, RULE_SHOW, own, "the home folder");
    grants_add(builder, RULE_SHOW, shared_tools, "Homebrew's programs");
}
