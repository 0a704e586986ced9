#include "backends/mount/spare_files.h"

#include "backends/mount/view.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    FILE_COUNT = 16,
    SIZE_LIMIT = 16 << 20,
};

static bool holds_secret(const struct plan *plan)
{
    VEC_EACH (secret, &plan->secrets)
        if (path_within(*secret, STAND_IN_FOLDER))
            return true;
    return false;
}

void spare_files_prepare(struct view *view)
{
    struct spare_files *spare_files = &view->spare_files;

    if (!view->fenced || spare_files->files.count || !holds_secret(view->plan))
        return;
    AUTO_CLOSEDIR DIR *dir = io_opendir(view->host, &STAND_IN_FOLDER[1], 0);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (entry->d_type == DT_REG)
            VEC_PUSH(view->arena, &spare_files->known, arena_strdup(view->arena, entry->d_name));
    for (int i = 0; i < FILE_COUNT; i++) {
        const char *file = arena_printf(view->arena, "stand-in-%d", i);
        if (mknodat(view->staging.root, file, S_IFREG | 0444, 0) == 0)
            VEC_PUSH(view->arena, &spare_files->files, file);
    }
}

/* The name's stand-in, or else a free one; NULL if all are taken. */
static const char *take_file(struct view *view, const char *name)
{
    struct spare_files *spare_files = &view->spare_files;
    size_t index = 0;

    while (index < spare_files->names.count && strcmp(spare_files->names.items[index], name) != 0)
        index++;
    if (index == spare_files->files.count)
        return NULL;
    if (index == spare_files->names.count)
        VEC_PUSH(view->arena, &spare_files->names, arena_strdup(view->arena, name));
    return spare_files->files.items[index];
}

static void renew(struct view *view, const char *name, const char *path)
{
    AUTO_CLOSE int source = path_open(view->host, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    AUTO_CLOSE int shown = path_open(view->root, path, O_PATH);
    struct stat info;

    if (source < 0 || fstat(source, &info) < 0 || !S_ISREG(info.st_mode) ||
        info.st_size > SIZE_LIMIT)
        return;
    const char *file = take_file(view, name);
    AUTO_CLOSE int copy = file ? openat(view->staging.root, file, O_WRONLY | O_CLOEXEC) : -1;
    ssize_t length = copy < 0 ? -1 : sendfile(copy, source, NULL, SIZE_LIMIT);
    /* After a write in place, the stand-in is still mounted. */
    if (length >= 0 && ftruncate(copy, length) == 0 && fstat(shown, &info) == 0 &&
        info.st_dev != view->staging.device)
        view_bind(view, view->staging.root, file, path);
}

void spare_files_renew(struct view *view, const char *name)
{
    struct arena scratch = {0};
    const char *path = path_join(&scratch, STAND_IN_FOLDER, name);
    const struct step *step = plan_step_at(view->plan, path);

    /* A name with a step of its own is view_mend's. */
    if (string_list_has(&view->spare_files.known, name) && step->kind == STEP_READ &&
        strcmp(step->path, path) != 0 && !string_list_has(&view->plan->secrets, path))
        renew(view, name, path);
    arena_free(&scratch);
}
