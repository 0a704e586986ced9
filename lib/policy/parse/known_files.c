#include "lib/policy/parse/known_files.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/parse/saving.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    RECORD_LIMIT = 1 << 20,
    OTHERS_LIMIT = 200 /* files of other projects that stay on record */
};

string_list known_files_read(struct arena *arena, const char *record)
{
    size_t length = 0;
    const char *bytes =
        record ? io_read_file(arena, AT_FDCWD, record, RECORD_LIMIT, &length) : NULL;

    return string_list_split(arena, bytes, length);
}

static bool is_within_any(const char *path, const string_list *places)
{
    VEC_EACH (place, places)
        if (path_within(path, *place))
            return true;
    return false;
}

string_list known_files_within(struct arena *arena, const string_list *known,
                               const string_list *places)
{
    string_list within = {0};

    VEC_EACH (path, known)
        if (is_within_any(*path, places))
            VEC_PUSH(arena, &within, *path);
    return within;
}

static void write_record(struct arena *arena, const char *record, const string_list *paths)
{
    char *draft = arena_printf(arena, "%s.XXXXXX", record);
    struct rlimit size;

    /* Past the caller's `ulimit -f`, a write would end the process. */
    if (getrlimit(RLIMIT_FSIZE, &size) < 0 || size.rlim_cur < RECORD_LIMIT)
        return;
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    bool whole = fd >= 0 && fchmod(fd, 0600) == 0;
    VEC_EACH (path, paths)
        whole = whole && io_write_all(fd, *path, strlen(*path) + 1);
    if (fd >= 0 && (!whole || rename(draft, record) < 0))
        unlink(draft);
}

void known_files_update(struct arena *arena, const char *record, const string_list *known,
                        const string_list *places, const policy_documents *found)
{
    string_list paths = {0};
    size_t others = 0;
    bool changed = false;

    VEC_EACH (file, found)
        if (!saving_is_blank(file->text) && is_within_any(file->name, places)) {
            changed |= !string_list_has(known, file->name);
            VEC_PUSH(arena, &paths, file->name);
        }
    VEC_EACH (path, known)
        if (is_within_any(*path, places))
            changed |= !string_list_has(&paths, *path);
        else if (others++ < OTHERS_LIMIT)
            VEC_PUSH(arena, &paths, *path);
    if (record && changed)
        write_record(arena, record, &paths);
}
