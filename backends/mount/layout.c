#include "backends/mount/layout.h"

#include "lib/base/io.h"
#include "lib/base/map.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    QUIET_SECONDS = 60,
    ENTRY_LIMIT = 32768 /* a third of the mounts that the kernel allows a namespace */
};

/* A folder on the way to the latest secret. */
struct way {
    const char *path;
    struct stat info; /* zero unless it is a folder */
    bool shadowed;
    bool was_shadowed; /* in the last layout */
    bool was_in_sight; /* as the host has it */
    bool is_settled;   /* no name that has been listed is newer than the plan */
};

struct draft {
    struct layout *layout;
    const struct layout_request *request;
    struct arena *arena;
    uid_t account;
    VEC(struct node) wanted;
    VEC(struct way) ways;
    struct map shadowed;
};

/* Fails with errno. */
static bool look(int host, const char *path, struct stat *info)
{
    AUTO_CLOSE int fd = path_open(host, path, O_PATH | O_NOFOLLOW);

    return fd >= 0 && fstat(fd, info) == 0;
}

static struct node *want(struct draft *draft, enum node_origin origin, struct step step)
{
    VEC_PUSH(draft->arena, &draft->wanted, (struct node){.step = step, .origin = origin});
    return &draft->wanted.items[draft->wanted.count - 1];
}

/* For a name that the last layout lacks, or else covers: it may have been absent for the plan. */
static bool must_wait(const struct layout_request *request, const struct way *folder,
                      const struct shadowed *listed, const char *path, bool is_new)
{
    bool patient = request->patient && folder->was_shadowed && is_new;

    if ((request->busy && folder->was_in_sight) ||
        (!patient &&
         (folder->is_settled || !strcmp(plan_step_at(request->plan, path)->path, path) ||
          newcomers_predates_plan(request->plan, listed->fd, path_name(path)))))
        return false;
    return newcomers_must_wait(request->newcomers, path, patient);
}

static bool may_show(const struct layout_request *request, const struct way *folder,
                     const struct shadowed *listed, const char *path, const struct dirent64 *entry)
{
    const struct node *old = layout_find(request->last, path);

    if (old && old->origin == NODE_ENTRY && !old->absent && old->facts.inode == entry->d_ino &&
        (old->step.kind == STEP_LINK) == (entry->d_type == DT_LNK))
        return true;
    /* Both clocks start at once. */
    bool waits = (!old || (node_hides(old) && !old->is_folder)) &&
                 must_wait(request, folder, listed, path, !old);
    if (newcomers_may_be_back(request->newcomers, listed, path, request->patient) || waits)
        return false;
    return entry->d_type == DT_LNK ||
           !newcomers_suspect(request->newcomers, listed, path, folder->was_shadowed);
}

static bool is_entry_of(const char *path, const char *folder)
{
    return path_within(path, folder) && path_name(path) == path + strlen(folder) + 1;
}

/* With the start-up files that are clean so far: the next version of one may not be. */
static string_list list_secrets_in(struct draft *draft, const char *folder)
{
    string_list secrets = {0};

    VEC_EACH (secret, &draft->request->plan->secrets)
        if (is_entry_of(*secret, folder))
            VEC_PUSH(draft->arena, &secrets, *secret);
    VEC_EACH (path, &draft->request->plan->found_clean)
        if (is_entry_of(*path, folder) &&
            plan_step_at(draft->request->plan, *path)->kind == STEP_BLANK)
            VEC_PUSH(draft->arena, &secrets, *path);
    return secrets;
}

/* The mount holds the entry's inode, so its number stands for it and it needs no stat. */
static void want_entry(struct draft *draft, const struct way *folder, const struct shadowed *listed,
                       const struct dirent64 *entry)
{
    char target[PATH_MAX];
    struct step step = {.kind = STEP_READ,
                        .path = path_join(draft->arena, folder->path, entry->d_name)};

    if (!may_show(draft->request, folder, listed, step.path, entry))
        return;
    if (entry->d_type == DT_LNK) {
        ssize_t length = readlinkat(listed->fd, entry->d_name, target, sizeof(target));
        if (length <= 0)
            return;
        step.kind = STEP_LINK;
        step.text = arena_strndup(draft->arena, target, (size_t)length);
    }
    struct node *node = want(draft, NODE_ENTRY, step);
    node->is_folder = entry->d_type == DT_DIR;
    node->facts = (struct node_facts){.device = folder->info.st_dev, .inode = entry->d_ino};
}

static void want_frozen_entries(struct draft *draft, const struct node *shadow)
{
    const struct layout *frozen = draft->request->last;

    for (const struct node *old = shadow + 1, *end = layout_after(frozen, shadow); old < end;
         old++) {
        if (old->origin != NODE_ENTRY || &frozen->nodes.items[old->step.parent] != shadow)
            continue;
        struct step step = old->step;
        step.path = arena_strdup(draft->arena, step.path);
        step.text = step.text ? arena_strdup(draft->arena, step.text) : NULL;
        struct node *node = want(draft, NODE_ENTRY, step);
        node->is_folder = old->is_folder;
        node->facts = old->facts;
        node->absent = old->absent;
    }
}

/* Returns false if the folder cannot be listed, or has too many entries. */
static bool want_entries(struct draft *draft, struct way *folder)
{
    alignas(struct dirent64) char batch[32 << 10];
    const struct plan *plan = draft->request->plan;
    AUTO_CLOSE int fd = path_open(draft->request->host, folder->path, O_RDONLY | O_DIRECTORY);
    const struct shadowed listed = {plan, fd, list_secrets_in(draft, folder->path)};
    size_t most = draft->wanted.count + ENTRY_LIMIT;
    const struct dirent64 *entry;
    ssize_t length;

    while ((length = getdents64(fd, batch, sizeof(batch))) > 0) {
        folder->is_settled = newcomers_predates_plan(plan, fd, "");
        for (const char *at = batch; at < batch + length; at += entry->d_reclen) {
            entry = (const void *)at;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                want_entry(draft, folder, &listed, entry);
        }
        if (draft->wanted.count > most) {
            VEC_PUSH(draft->arena, &draft->layout->crowded, folder->path);
            return false;
        }
    }
    return length == 0;
}

static bool was_in_sight(struct draft *draft, const char *path)
{
    for (;; path = path_parent(draft->arena, path)) {
        const struct node *old = layout_find(draft->request->last, path);
        if (old || !path[1])
            return old && !old->absent && step_shows_host(&old->step);
    }
}

/* A folder that cannot be listed gets none, and its secrets are covered when they appear. */
static void want_shadow(struct draft *draft, struct way *folder)
{
    const struct layout_request *request = draft->request;
    const struct node *old = layout_find(request->last, folder->path);
    size_t before = draft->wanted.count;

    folder->shadowed = true;
    if (!map_add(&draft->shadowed, draft->arena, folder->path))
        return;
    folder->was_shadowed = old && old->origin == NODE_SHADOW;
    folder->was_in_sight = was_in_sight(draft, folder->path);
    watch_folder(request->watch, folder->path);
    if (request->frozen && folder->was_shadowed) {
        want_frozen_entries(draft, old);
    } else if (!want_entries(draft, folder)) {
        draft->wanted.count = before;
        return;
    }
    struct node *node =
        want(draft, NODE_SHADOW, (struct step){.kind = STEP_FOLDER, .path = folder->path});
    node->facts.mode = folder->info.st_mode;
}

/* Secrets come in order, so those that share a folder follow each other. */
static struct way *way_at(struct draft *draft, size_t depth, const char *path)
{
    if (depth < draft->ways.count && !strcmp(draft->ways.items[depth].path, path))
        return &draft->ways.items[depth];
    struct way way = {.path = path};
    watch_path(draft->request->watch, path, 0);
    if (!look(draft->request->host, path, &way.info) || !S_ISDIR(way.info.st_mode))
        way.info = (struct stat){0};
    draft->ways.count = depth;
    VEC_PUSH(draft->arena, &draft->ways, way);
    return &draft->ways.items[depth];
}

/*
 * Shadows the last folder on the way to the secret, and those above it that the account owns, since
 * its tools may replace any of them. "/" stays as it is: processes have it for their root.
 */
static void want_shadows(struct draft *draft, const char *secret)
{
    const struct step *shown =
        plan_step_at(draft->request->plan, path_parent(draft->arena, secret));
    const char *folder = "/";

    way_at(draft, 0, folder);
    for (size_t depth = 0; shown->kind == STEP_READ && folder; depth++) {
        const char *next = path_toward(draft->arena, folder, secret);
        if (!strcmp(next, secret) || !way_at(draft, depth + 1, next)->info.st_mode)
            next = NULL;
        struct way *way = &draft->ways.items[depth];
        if (depth && !way->shadowed && path_within(folder, shown->path) &&
            (!next || way->info.st_uid == draft->account))
            want_shadow(draft, way);
        folder = next;
    }
}

/*
 * A tool that saves a secret may first rename it away, and a plan of that moment finds none in the
 * folder. So a shadow directory goes only once the session is idle and the folder has been quiet.
 */
static void keep_shadows(struct draft *draft)
{
    const struct layout_request *request = draft->request;
    struct stat info;

    VEC_EACH (old, &request->last->nodes)
        if (old->origin == NODE_SHADOW && !map_get(&draft->shadowed, old->step.path) &&
            look(request->host, old->step.path, &info) && S_ISDIR(info.st_mode) &&
            (request->busy || labs(time(NULL) - info.st_ctime) < QUIET_SECONDS))
            want_shadows(draft, path_join(draft->arena, old->step.path, "any"));
}

static int by_path(const void *left, const void *right)
{
    return path_compare(((const struct node *)left)->step.path,
                        ((const struct node *)right)->step.path);
}

static int by_path_and_origin(const void *left, const void *right)
{
    int order = by_path(left, right);

    return order
               ?: (int)((const struct node *)left)->origin -
                      (int)((const struct node *)right)->origin;
}

static void gather(struct draft *draft)
{
    const struct plan *plan = draft->request->plan;

    VEC_EACH (step, &plan->steps)
        if (step->kind != STEP_PIN)
            want(draft, NODE_STEP, *step);
    VEC_EACH (secret, &plan->secrets) {
        if (!(*secret)[1])
            continue;
        want_shadows(draft, *secret);
        want(draft, NODE_SECRET, (struct step){.kind = STEP_HIDE, .path = *secret});
    }
    VEC_EACH (folder, &plan->screened)
        want_shadows(draft, path_join(draft->arena, *folder, "any"));
    keep_shadows(draft);
    VEC_EACH (path, &draft->request->patches)
        want(draft, NODE_PATCH, (struct step){.path = arena_strdup(draft->arena, *path)});
    if (draft->wanted.count)
        qsort(draft->wanted.items, draft->wanted.count, sizeof(struct node), by_path_and_origin);
}

static bool depends_on_host(const struct step *step)
{
    return step_shows_host(step) || step->kind == STEP_HIDE || step->kind == STEP_BLANK ||
           step->kind == STEP_COPY;
}

static bool copies_host(const struct step *step)
{
    return step->kind == STEP_COPY || (step->kind == STEP_BLANK && !step->text);
}

/* Fills in what the host has at the node's path. Fails with errno if that cannot be told. */
static bool examine(struct draft *draft, struct node *node, const struct node *above)
{
    const struct step *step = &node->step;
    bool can_drop =
        step_shows_host(&above->step) && above->step.kind != STEP_LAYER && step->kind != STEP_WRITE;
    struct stat info;

    if (node->origin != NODE_PATCH)
        watch_path(draft->request->watch, step->path,
                   (can_drop ? WATCH_URGENT : 0U) | (copies_host(step) ? WATCH_CONTENT : 0U));
    /* Sessions share the private home, so another may remove what this node is mounted on. */
    if (above->step.kind == STEP_HOME)
        watch_path(
            draft->request->watch,
            path_join(draft->arena, above->step.text, path_below(step->path, above->step.path)),
            WATCH_URGENT);
    bool found = look(draft->request->host, step->path, &info);
    bool is_link = found ? S_ISLNK(info.st_mode) : errno == ELOOP;
    /* The plan followed every link, so this one is newer, and its target has no rule. */
    if (is_link && node->origin == NODE_STEP && !(step->kind == STEP_READ && can_drop))
        draft->layout->swapped = step->path;
    node->absent = !found || (is_link && (node->origin != NODE_STEP || step->kind == STEP_WRITE));
    if (!found)
        return is_link || errno == ENOENT || errno == ENOTDIR || errno == ESTALE ||
               node->origin != NODE_STEP;
    node->is_folder = S_ISDIR(info.st_mode);
    if (above->origin == NODE_SHADOW && node_hides(node) &&
        string_list_has(&draft->request->plan->secrets, step->path))
        newcomers_note_covered(draft->request->newcomers, draft->request->host, step->path);
    if (step_shows_host(step))
        node->facts = (struct node_facts){.device = info.st_dev, .inode = info.st_ino};
    if (copies_host(step))
        node->facts.changed =
            (uint64_t)info.st_ctim.tv_sec * 1000000000 + (uint64_t)info.st_ctim.tv_nsec;
    return true;
}

/* These are there whatever the host has. A layer's facts name the folder that it lies on, if any.
 */
static void examine_private(struct draft *draft, struct node *node)
{
    const struct step *step = &node->step;
    const char *path = step->kind == STEP_HOME ? step->text : step->path;
    struct stat info;

    node->is_folder = true;
    if (step->closed)
        return;
    watch_path(draft->request->watch, path, 0);
    if (look(draft->request->host, path, &info) && S_ISDIR(info.st_mode))
        node->facts = (struct node_facts){.device = info.st_dev, .inode = info.st_ino};
}

/* Below a layer a secret has a whiteout, and needs no cover. A link there leads to its own rules.
 */
static void examine_whiteout(struct draft *draft, struct node *node)
{
    char target[PATH_MAX];
    AUTO_CLOSE int fd = path_open(draft->request->host, node->step.path, O_PATH | O_NOFOLLOW);
    ssize_t length = fd < 0 ? -1 : readlinkat(fd, "", target, sizeof(target));

    watch_path(draft->request->watch, node->step.path, 0);
    node->absent = length <= 0;
    if (node->absent)
        return;
    node->step.kind = STEP_LINK;
    node->step.text = arena_strndup(draft->arena, target, (size_t)length);
}

/* Returns false if the node is needless under the one above it. */
static bool applies(struct node *node, const struct node *above)
{
    bool in_shadow =
        above->origin == NODE_SHADOW && !strchr(path_below(node->step.path, above->step.path), '/');

    if (node->origin == NODE_SECRET)
        return step_shows_host(&above->step);
    if (node->origin == NODE_PATCH && above->step.kind == STEP_LAYER)
        return false;
    if (node->origin == NODE_PATCH) {
        node->step.kind = in_shadow ? STEP_READ : above->step.kind;
        return in_shadow || step_shows_host(&above->step);
    }
    return true;
}

static uint64_t hash_text(const struct step *step)
{
    return !step->text || step_shows_host(step) ? 0 : path_hash(step->text);
}

/* Of the nodes wanted at one path. A secret that is a link leads to a name with rules of its own.
 */
static struct node *choose(struct node *first, const struct node *end)
{
    for (struct node *other = first; first->origin == NODE_SECRET && other < end; other++)
        if (other->origin == NODE_ENTRY && other->step.kind == STEP_LINK)
            return other;
    return first;
}

static bool settle(struct draft *draft, struct node node, size_t *above, struct error *err)
{
    struct layout *layout = draft->layout;

    while (layout->nodes.count &&
           !path_within(node.step.path, layout->nodes.items[*above].step.path))
        *above = layout->nodes.items[*above].step.parent;
    const struct node *parent = layout->nodes.count ? &layout->nodes.items[*above] : &node;
    if (!applies(&node, parent))
        return true;
    node.step.parent = *above;
    if (step_is_private(&node.step))
        examine_private(draft, &node);
    else if (node.origin == NODE_SECRET && parent->step.kind == STEP_LAYER)
        examine_whiteout(draft, &node);
    else if (node.origin != NODE_ENTRY && !depends_on_host(&node.step))
        node.is_folder = node.step.kind != STEP_FILE && node.step.kind != STEP_LINK;
    else if (node.origin != NODE_ENTRY && !examine(draft, &node, parent))
        return error_set(err, "cannot look at %s (%s): %m; check the folders that lead to it",
                         node.step.path, node.step.reason);
    node.facts.text = hash_text(&node.step);
    /* A layer's whiteouts and mount points are fixed when it is mounted. */
    if (parent->step.kind == STEP_LAYER)
        layout->nodes.items[*above].facts.changed +=
            path_hash(node.step.path) * (1U + 2U * node.absent + 4U * node.is_folder) +
            (node.step.kind == STEP_LINK ? node.facts.text : 0);
    /* The view fills a closed folder with the names that lie along the way to this node. */
    for (const char *way = parent->step.path;
         parent->step.kind == STEP_HIDE && parent->step.closed && strcmp(way, node.step.path) != 0;
         way = path_toward(draft->arena, way, node.step.path))
        watch_folder(draft->request->watch, way);
    if (!node.absent)
        *above = layout->nodes.count;
    VEC_PUSH(draft->arena, &layout->nodes, node);
    return true;
}

bool layout_make(struct layout *layout, const struct layout_request *request, struct error *err)
{
    struct draft draft = {
        .layout = layout, .request = request, .arena = &layout->arena, .account = geteuid()};
    size_t above = 0;
    bool good = true;

    *layout = (struct layout){0};
    watch_begin(request->watch, request->host);
    if (!request->frozen)
        newcomers_begin(request->newcomers);
    gather(&draft);
    struct node *end = draft.wanted.items + draft.wanted.count;
    for (struct node *first = draft.wanted.items, *next; good && first < end; first = next) {
        for (next = first + 1; next < end && !by_path(first, next);)
            next++;
        good = settle(&draft, *choose(first, next), &above, err);
    }
    watch_end(request->watch);
    return good;
}

struct node *layout_find(const struct layout *layout, const char *path)
{
    const struct node key = {.step.path = path};

    return layout->nodes.count
               ? bsearch(&key, layout->nodes.items, layout->nodes.count, sizeof(key), by_path)
               : NULL;
}

struct node *layout_after(const struct layout *layout, const struct node *node)
{
    struct node *next = &layout->nodes.items[node - layout->nodes.items] + 1;

    while (next < layout->nodes.items + layout->nodes.count &&
           path_within(next->step.path, node->step.path))
        next++;
    return next;
}

bool node_hides(const struct node *node)
{
    enum step_kind kind = node->step.kind;

    return kind == STEP_HIDE || kind == STEP_BLANK ||
           (kind == STEP_FOLDER && node->origin != NODE_SHADOW);
}
