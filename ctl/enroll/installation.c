#include "ctl/enroll/installation.h"

#include "ctl/enroll/pam_stack.h"
#include "ctl/enroll/tool.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PREFIX_MARK "@PREFIX@"
#define REMEDY "install sbxsh where only root can write, as `sudo make install` does"

static const char *const parts[] = {
    "bin/sbxsh",
    "bin/sbxctl",
    "sbin/sbxpolicyd",
    "libexec/sbxsh/sbxproxy",
    "share/sbxsh/policy.conf",
    "share/sbxsh/pam-profile",
    "share/sbxsh/sbxpolicyd.service",
};

const char *installation_prefix(struct arena *arena, struct error *err)
{
    char self[PATH_MAX];

    if (!realpath("/proc/self/exe", self)) {
        error_format(err, ERROR_FAULT, "cannot tell where sbxctl is installed: %m");
        return NULL;
    }
    const char *prefix = path_parent(arena, path_parent(arena, self));
    return strcmp(prefix, "/") != 0 ? arena_strdup(arena, prefix) : "";
}

const char *installation_template(struct arena *arena, const char *prefix, const char *name,
                                  struct error *err)
{
    const char *path = arena_printf(arena, "%s/share/sbxsh/%s", prefix, name);
    const char *rest = io_read_file(arena, AT_FDCWD, path, 1 << 20, NULL);
    const char *done = "";

    if (!rest) {
        error_format(err, ERROR_FAULT, "cannot read %s: %m; run `make install` again", path);
        return NULL;
    }
    for (const char *mark; (mark = strstr(rest, PREFIX_MARK)); rest = mark + strlen(PREFIX_MARK))
        done = arena_printf(arena, "%s%.*s%s", done, (int)(mark - rest), rest, prefix);
    return arena_printf(arena, "%s%s", done, rest);
}

static void add_with_folders(struct arena *arena, string_list *places, const char *path)
{
    if (string_list_has(places, path))
        return;
    VEC_PUSH(arena, places, arena_strdup(arena, path));
    if (strcmp(path, "/") != 0)
        add_with_folders(arena, places, path_parent(arena, path));
}

static bool add_part(struct arena *arena, string_list *places, const char *path, struct error *err)
{
    char real[PATH_MAX];

    if (!realpath(path, real))
        return error_set(err, "%s: %m; run `make install`, then the sbxctl that it installs", path);
    add_with_folders(arena, places, path);
    add_with_folders(arena, places, real);
    return true;
}

static bool check_place(struct arena *arena, const char *path, const struct passwd *account,
                        string_list *warnings, struct error *err)
{
    struct stat info;

    if (stat(path, &info) < 0)
        return error_set(err, "cannot look at %s: %m", path);
    /* An access list that lets anyone write shows in the group's bits. */
    if (info.st_uid == 0 && !(info.st_mode & (S_IWGRP | S_IWOTH)))
        return true;
    /* In a sticky folder, only the owner of an entry can replace it. */
    if (info.st_uid == 0 && S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX))
        return true;
    if (info.st_uid == account->pw_uid ||
        tool_run(arena, account, WORDS("test", "-w", path)).status != 1)
        return error_set(err, "%s can write %s, and so could replace its own sandbox; " REMEDY,
                         account->pw_name, path);
    VEC_PUSH(arena, warnings,
             arena_printf(arena,
                          "users other than root can write %s, and so could become root; " REMEDY,
                          path));
    return true;
}

bool installation_check(struct arena *arena, const char *prefix, const struct passwd *account,
                        string_list *warnings, struct error *err)
{
    const char *module = pam_stack_module(arena);
    const char *shell = arena_printf(arena, "%s/bin/sbxsh", prefix);
    string_list places = {0};

    if (strpbrk(prefix, ":\"'\\%$\t\r\n"))
        return error_set(
            err, "passwd or a systemd unit would misread %s; install under another PREFIX", prefix);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!add_part(arena, &places, arena_printf(arena, "%s/%s", prefix, parts[i]), err))
            return false;
    if (!module)
        return error_set(err, PAM_MODULE " is not among PAM's modules; run `sudo make install`, "
                                         "with PAMDIR set to the folder of pam_permit.so");
    if (!add_part(arena, &places, module, err))
        return false;
    VEC_EACH (place, &places)
        if (!check_place(arena, *place, account, warnings, err))
            return false;
    return tool_run(arena, account, WORDS("test", "-x", shell)).status == 0 ||
           error_set(err, "%s cannot run %s; install under a PREFIX that all can read",
                     account->pw_name, shell);
}
