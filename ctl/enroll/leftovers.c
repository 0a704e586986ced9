/* Root parses none of the account's files: a program with the account's rights looks at each. */
#include "ctl/enroll/leftovers.h"

#include "ctl/enroll/tool.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_RC "/etc/ssh/sshrc"

static const char *const crontab_folders[] = {"/var/spool/cron/crontabs", "/var/spool/cron"};
static const char *const at_folders[] = {"/var/spool/cron/atjobs", "/var/spool/at"};

static bool holds_file_of(const char *path, uid_t uid)
{
    AUTO_CLOSEDIR DIR *folder = io_opendir(AT_FDCWD, path, 0);
    struct stat info;

    for (const struct dirent *entry; folder && (entry = io_next_entry(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            info.st_uid == uid)
            return true;
    return false;
}

static bool is_file(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0 && S_ISREG(info.st_mode);
}

struct search {
    const char *file;  /* the first that was found, or NULL */
    const char *doubt; /* or why there may be one all the same, and what to do; else NULL */
};

/* Looks for such a line in the files at the top of `folder` that the pattern names. */
static struct search search(struct arena *arena, const struct passwd *account, const char *folder,
                            const char *names, const char *line)
{
    /* With -L or -xtype, find would complain of a loop of links, and so bury the name. */
    struct tool_result result = tool_run(
        arena, account,
        WORDS("find", "-H", folder, "-maxdepth", "1", "-name", names, "-readable", "-exec", "test",
              "-f", "{}", ";", "-exec", "grep", "-qsiE", line, "{}", ";", "-print", "-quit"));

    if (result.status == 0)
        return (struct search){.file = result.output[0] == '/' ? result.output : NULL};
    if (access(folder, F_OK) < 0 && errno == ENOENT)
        return (struct search){0};
    /* A file can be opened in a folder that cannot be listed. */
    return (struct search){
        .doubt = arena_printf(
            arena,
            "%s could not be searched for %s (find ended with status %d); let %s list that folder",
            folder, names, result.status, account->pw_name)};
}

const char *leftovers_mail_route(struct arena *arena, const struct passwd *account)
{
    /* Postfix also reads ~/.forward+EXTENSION, and exim takes filters. */
    struct search found =
        search(arena, account, account->pw_dir, ".forward*",
               "^[[:space:]]*([^#[:space:]].*)?[|/]|^#[[:space:]]*(exim|sieve) filter");

    return !found.file ? found.doubt
                       : arena_printf(arena,
                                      "%s has mail run a program or write a file, outside the "
                                      "sandbox; remove it, or leave only addresses in it",
                                      found.file);
}

string_list leftovers_find(struct arena *arena, const struct passwd *account)
{
    const char *name = account->pw_name;
    string_list found = {0};

    for (size_t i = 0; i < COUNT_OF(crontab_folders); i++)
        if (is_file(path_join(arena, crontab_folders[i], name)))
            VEC_PUSH(arena, &found,
                     arena_printf(arena,
                                  "%s has a crontab, whose jobs are now refused; move them to "
                                  "root's, as `su %s -c COMMAND`, and run `crontab -r -u %s`",
                                  name, name, name));
    for (size_t i = 0; i < COUNT_OF(at_folders); i++)
        if (holds_file_of(at_folders[i], account->pw_uid))
            VEC_PUSH(arena, &found,
                     arena_printf(arena,
                                  "%s has at jobs, which are now refused; see `atq`, and remove "
                                  "them with `atrm`",
                                  name));
    if (is_file(path_join(arena, "/var/lib/systemd/linger", name)))
        VEC_PUSH(arena, &found,
                 arena_printf(arena,
                              "%s lingers, so its systemd user manager may be running outside; "
                              "run `loginctl disable-linger %s; loginctl terminate-user %s`",
                              name, name, name));
    if (access(SYSTEM_RC, F_OK) == 0)
        VEC_PUSH(arena, &found,
                 arena_printf(arena,
                              "sshd runs " SYSTEM_RC " as %s at each login, outside the sandbox; "
                              "have it read and run nothing that the account can write",
                              name));
    return found;
}
