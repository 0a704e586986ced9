#include "backends/mount/pins.h"

#include "backends/mount/mounts.h"
#include "backends/mount/place.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>

static uint64_t digest_pins(const struct plan *plan, int host)
{
    uint64_t digest = 0;

    VEC_EACH (step, &plan->steps) {
        if (step->kind != STEP_PIN)
            continue;
        AUTO_CLOSE int fd = path_open(host, step->path, O_PATH | O_NOFOLLOW);
        digest = (digest * 31 + path_hash(step->path)) * 31 + mounts_identify(fd);
    }
    return digest;
}

static bool pin(struct staging *staging, int tree, const char *below)
{
    AUTO_CLOSE int point = path_open(tree, below, O_PATH | O_NOFOLLOW);
    struct stat info;

    if (point < 0 || fstat(point, &info) < 0)
        return place_is_gone();
    AUTO_CLOSE int mount =
        mounts_clone(staging->root, S_ISDIR(info.st_mode) ? STAGING_BENCH : STAGING_CLOSED, 0);
    return mount >= 0 && (mounts_attach(mount, point) || place_is_gone());
}

static int copy_tree(struct pins *pins, struct staging *staging, int host, const char *path)
{
    AUTO_CLOSE int folder = path_open(host, path, O_PATH);
    AUTO_CLOSE int tree = folder < 0 ? -1 : mounts_clone(folder, "", 0);
    const char *name = staging_name(staging, &pins->arena);

    if (tree < 0 || !staging_attach(staging, name, tree))
        return -1;
    VEC_PUSH(&pins->arena, &pins->trees, name);
    return io_take(&tree);
}

/* The deepest first, since each hides those below it. */
static bool pin_all(struct pins *pins, struct staging *staging, const struct plan *plan, int host)
{
    const struct step *steps = plan->steps.items;
    const struct step *copied = NULL;
    AUTO_CLOSE int tree = -1;

    for (const struct step *step = steps + plan->steps.count - 1; step > steps; step--) {
        const struct step *top = step;
        while (top->kind == STEP_PIN)
            top = &steps[top->parent];
        if (top == step)
            continue;
        if (top != copied) {
            io_close(&tree);
            tree = copy_tree(pins, staging, host, top->path);
            if (tree < 0 && !place_is_gone())
                return false;
            copied = top;
        }
        if (tree >= 0 && !pin(staging, tree, path_below(step->path, top->path) - 1))
            return false;
    }
    return true;
}

bool pins_update(struct pins *pins, struct staging *staging, const struct plan *plan, int host)
{
    struct pins before = *pins;
    uint64_t digest = digest_pins(plan, host);

    if (digest == before.digest)
        return true;
    *pins = (struct pins){.digest = digest};
    if (!pin_all(pins, staging, plan, host))
        return false;
    VEC_EACH (name, &before.trees)
        staging_detach(staging, *name);
    arena_free(&before.arena);
    return true;
}
