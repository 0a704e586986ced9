#include "policyd/trust.h"

#include "lib/base/io.h"
#include "lib/credentials/program.h"
#include "lib/daemon/enrolment.h"
#include "lib/wire/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Another user may keep the file, as a service that renews it does. */
static bool is_safe(const char *path, const struct stat *info, bool has_entry, struct error *err)
{
    if (enrolment_of(info->st_uid) != ENROLMENT_NONE)
        return error_set(err, "an enrolled account owns %s; keep the file elsewhere", path);
    return S_ISLNK(info->st_mode) || S_ISCHR(info->st_mode) || !(info->st_mode & S_IWOTH) ||
           (has_entry && (info->st_mode & S_ISVTX)) ||
           error_set(err, "anyone can change %s; run chmod o-w on it", path);
}

static bool send_file(int socket, struct arena *arena, enum proxy_value kind, const char *path,
                      struct error *err)
{
    size_t length;

    if (access(path, F_OK) < 0 && errno == ENOENT)
        return kind == VALUE_ROOTS || error_set(err, "%m");
    if (!program_check_way(arena, path, is_safe, err))
        return false;
    char *text = io_read_file(arena, AT_FDCWD, path, PROXY_FILE_LIMIT, &length);
    bool sent = text && proxy_send_value(socket, kind, path, text, length);
    if (text)
        explicit_bzero(text, length);
    return sent || error_set(err, "%m");
}

static bool send_files(int socket, struct arena *arena, enum proxy_value kind,
                       const string_list *settings, struct error *err)
{
    for (size_t i = 0; i + 1 < settings->count; i += 2) {
        const char *path = settings->items[i];
        const char *source = settings->items[i + 1];
        if (path[0] != '/')
            return error_set(err, "%s: write \"%s\" as an absolute path, as root is to read it",
                             source, path);
        if (!send_file(socket, arena, kind, path, err))
            return error_set(err, "cannot pass %s (%s) to the proxy: %s", path, source, err->text);
    }
    return true;
}

bool trust_send(int socket, const struct parser_reply *terms, struct arena *arena,
                struct error *err)
{
    return send_files(socket, arena, VALUE_ROOTS, &terms->of[TERM_ROOTS], err) &&
           send_files(socket, arena, VALUE_CA, &terms->of[TERM_CA], err) &&
           send_files(socket, arena, VALUE_CA_KEY, &terms->of[TERM_CA_KEY], err);
}
