#include "lib/approval/saved.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/replace.h"
#include "lib/base/text.h"
#include "lib/fs/resolve.h"
#include "lib/policy/parse/file.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HEADING "# `sbxctl approve --always` adds hosts here. Delete an entry to take it back.\n"
#define ACCOUNTS_OPENING "accounts = ("
#define HOSTS_OPENING "allowedDomains = ["

static const char *quote(struct arena *arena, const char *text)
{
    char *quoted = arena_alloc(arena, 2 * strlen(text) + sizeof("\"\""));
    char *at = quoted;

    for (*at++ = '"'; *text; *at++ = *text++)
        if (*text == '"' || *text == '\\')
            *at++ = '\\';
    *at = '"';
    return quoted;
}

static const char *entry_of(const struct approval_request *request, struct arena *arena)
{
    const char *hosts = "";

    VEC_EACH (host, &request->hosts)
        hosts = arena_printf(arena, "%s%s%s", hosts, *hosts ? ", " : "", quote(arena, *host));
    if (!request->account)
        return hosts;
    return arena_printf(arena,
                        "{ users = [ %s ]; sandbox = { network = { " HOSTS_OPENING " %s ]; }; }; }",
                        quote(arena, request->account), hosts);
}

static const char *fresh_text(const struct approval_request *request)
{
    return request->account ? HEADING ACCOUNTS_OPENING "\n);\n"
                            : HEADING "sandbox = { network = { " HOSTS_OPENING "\n]; }; };\n";
}

/* Returns the end of the first `opening` that is not in a comment, or NULL. */
static const char *find_opening(const char *text, const char *opening)
{
    while (text && *text && strncmp(text, opening, strlen(opening)) != 0)
        if (*text == '#' || !strncmp(text, "//", 2))
            text = strchr(text, '\n');
        else
            text = strncmp(text, "/*", 2) ? text + 1 : strstr(text + 2, "*/");
    return text && *text ? text + strlen(opening) : NULL;
}

static bool make_folders(struct arena *arena, const char *path)
{
    mode_t mask = umask(022);
    bool made = mkdir(path, 0755) == 0 || errno == EEXIST ||
                (errno == ENOENT && make_folders(arena, path_parent(arena, path)) &&
                 mkdir(path, 0755) == 0);

    umask(mask);
    return made;
}

bool approval_save(const struct approval_request *request, struct arena *arena, const char *path,
                   const char *lock, const char *by, approval_file_check *check, struct error *err)
{
    const char *opening = request->account ? ACCOUNTS_OPENING : HOSTS_OPENING;
    AUTO_CLOSE int held = flopen(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    char day[16] = "";
    struct resolved found;
    struct tm parts;

    if (held < 0 || !resolve_path(&found, arena, path))
        return error_set(err, "cannot save to %s: %m", path);
    bool absent = policy_file_absent(path);
    const char *old = absent ? fresh_text(request) : policy_file_read(arena, path, err);
    if (!old)
        return false;
    const char *rest = find_opening(old, opening);
    if (!rest)
        return error_set(err, "%s has lost its \"%s\"; put that back, or rename the file", path,
                         opening);
    strftime(day, sizeof(day), "%F", gmtime_r(&(time_t){time(NULL)}, &parts));
    const char *text =
        arena_printf(arena, "%.*s\n    # %s, by %s\n    %s,%s", (int)(rest - old), old, day,
                     text_escape(arena, by), entry_of(request, arena), rest);
    const char *file = absent ? path : found.path;
    return check(arena, path, text, err) && ((make_folders(arena, path_parent(arena, file)) &&
                                              replace_text(arena, file, text, 0644)) ||
                                             error_set(err, "cannot save to %s: %m", path));
}
