/*
 * Keeps removed and masked variables from coming back through start-up files. Each plan reads
 * those files, and the files that they read in turn. startup_cover.c acts on what is found.
 */
#include "lib/plan/startup.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/glob.h"
#include "lib/plan/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    TOTAL_LIMIT = 32 << 20,
    PROJECT_LIMIT = 2 << 20, /* of all projects' settings; past it they are hidden unread */
    VISIT_LIMIT = 4096,
    DEPTH_LIMIT = 64, /* of files that read files */
    FOLDER_DEPTH = 3,
    GUESS_LIMIT = 256, /* of the entries in a folder that may hold start-up files, or may not */
    SAVING_MS = 50,
    WAIT_LIMIT = 4, /* for all files together */
};

/* Gives a file that has just changed a moment to be saved in full. Returns whether it waited. */
static bool await_saving(struct startup *startup, const struct stat *info)
{
    struct timespec now;

    if (startup->waits >= WAIT_LIMIT || clock_gettime(CLOCK_REALTIME, &now) < 0)
        return false;
    long age = (now.tv_sec - info->st_ctim.tv_sec) * 1000 +
               (now.tv_nsec - info->st_ctim.tv_nsec) / 1000000;
    if (age < 0 || age >= SAVING_MS)
        return false;
    startup->waits++;
    return usleep((unsigned)(SAVING_MS - age) * 1000) == 0;
}

/* Whether a command can change the file, or where its path leads. */
static bool is_in_reach(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!recorder_resolve(builder->recorder, &found, &builder->startup->arena, path))
        return true;
    VEC_EACH (link, &found.links)
        if (grants_cover(builder, link->path))
            return true;
    return grants_cover(builder, found.path);
}

/* Also settles whether the file is trusted. Most paths are real, which the opening itself tells. */
static int open_file(struct builder *builder, struct source *source)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const char *path = source->path;

    if (!recorder_stamp(builder->recorder, path))
        return -1;
    int fd = path_open(AT_FDCWD, path, flags);
    bool is_real = fd >= 0 && !strstr(path, "./") && !strstr(path, "//");

    if (fd < 0 && errno == ELOOP)
        fd = open(path, flags);
    if (fd >= 0)
        source->untrusted |= is_real ? grants_cover(builder, path) : is_in_reach(builder, path);
    return fd;
}

/* Sets the file's text, or its cause: EISDIR for a folder, EINVAL for anything else but a file. */
static void read_text(struct builder *builder, struct startup_file *file, struct stat *info)
{
    struct startup *startup = builder->startup;
    AUTO_CLOSE int fd = open_file(builder, &file->cleaning.source);
    size_t limit =
        file->route == ROUTE_PROJECT ? PROJECT_LIMIT - startup->project_total : STARTUP_SIZE_LIMIT;

    file->text = NULL;
    if (fd < 0 || fstat(fd, info) < 0) {
        file->cause = errno;
    } else if (!S_ISREG(info->st_mode)) {
        file->cause = S_ISDIR(info->st_mode) ? EISDIR : EINVAL;
    } else if ((size_t)info->st_size > limit) {
        file->cause = EFBIG;
    } else {
        char *text = arena_alloc(&startup->arena, (size_t)info->st_size + 1);
        ssize_t got = 1;
        for (file->length = 0; got > 0 && file->length < (size_t)info->st_size;)
            if ((got = read(fd, text + file->length, (size_t)info->st_size - file->length)) > 0)
                file->length += (size_t)got;
        file->text = got < 0 ? NULL : text;
        file->cause = got < 0 ? errno : 0;
    }
    errno = file->cause;
    recorder_fail(builder->recorder, file->cleaning.source.path);
}

/* A file that is being saved is empty for a moment, or has been renamed to NAME~. */
static void read_saved(struct builder *builder, struct startup_file *file)
{
    struct arena *arena = &builder->startup->arena;
    const char *path = file->cleaning.source.path;
    struct stat info = {0};

    do {
        read_text(builder, file, &info);
    } while ((file->text ? !file->length
                         : file->cause == ENOENT &&
                               (path_within(path, "/etc") ||
                                string_list_has(&builder->homes, path_parent(arena, path))) &&
                               stat(arena_printf(arena, "%s~", path), &info) == 0) &&
             await_saving(builder->startup, &info));
}

/* A reading in another format, or with less trust, may have missed something. */
static struct startup_visit *find_visit(const struct startup *startup, struct source source,
                                        enum startup_format format)
{
    uint64_t hash = path_hash(source.path);

    VEC_EACH (visit, &startup->visits)
        if (visit->hash == hash && visit->format == format &&
            visit->untrusted <= source.untrusted && !strcmp(visit->path, source.path))
            return visit;
    return NULL;
}

static bool may_visit(struct builder *builder, struct source source, enum startup_format format,
                      enum startup_route route)
{
    struct startup *startup = builder->startup;

    if (builder->failed || find_visit(startup, source, format))
        return false;
    /* Commands can make projects, and must not lock out the one that would remove them. */
    if (route != ROUTE_PROJECT && (startup->visits.count >= VISIT_LIMIT ||
                                   startup->total > TOTAL_LIMIT || startup->depth > DEPTH_LIMIT)) {
        builder_fail(builder,
                     "cannot look for secrets in all the start-up files: with %s they are over %d "
                     "files, %d MiB or %d deep; have them source fewer",
                     source.path, VISIT_LIMIT, TOTAL_LIMIT >> 20, DEPTH_LIMIT);
        return false;
    }
    VEC_PUSH(&startup->arena, &startup->visits,
             (struct startup_visit){source.path, path_hash(source.path), format, source.untrusted,
                                    false});
    return true;
}

/* Returns whether it is a folder instead. */
static bool visit_file(struct builder *builder, struct source source, enum startup_format format,
                       enum startup_route route)
{
    struct startup *startup = builder->startup;
    struct arena *arena = &startup->arena;
    bool is_project = route == ROUTE_PROJECT;
    struct startup_file file = {
        {is_project ? &startup->projects : &startup->cleaner, source, .format = format},
        .route = route,
        .is_sourced = startup->depth > 0};

    read_saved(builder, &file);
    if (!file.text && file.cause != EFBIG && file.cause != EACCES)
        return file.cause == EISDIR;

    struct startup_file *kept = memcpy(arena_alloc(arena, sizeof(file)), &file, sizeof(file));
    VEC_PUSH(arena, &startup->files, kept);
    if (!file.text || format == FORMAT_SECRET)
        return false;
    enum startup_route outer = startup->route;
    *(is_project ? &startup->project_total : &startup->total) += file.length;
    startup->route = route;
    startup->depth++;
    cleaner_read(&kept->cleaning, file.text, file.length);
    startup->depth--;
    startup->route = outer;
    startup_check_work(builder, source.path);
    return false;
}

void startup_check_work(struct builder *builder, const char *where)
{
    if (!expander_spend(&builder->startup->cleaner.expander, 0))
        builder_fail(builder,
                     "cannot look for secrets in %s: variables there have too many values, or "
                     "refer to each other too often; make them simpler",
                     where);
}

/* `room` is how many more entries may be looked at. */
static void visit_tree(struct builder *builder, struct source source, enum startup_format format,
                       enum startup_route route, int depth, size_t *room)
{
    struct startup *startup = builder->startup;
    size_t index = startup->visits.count;

    if (!may_visit(builder, source, format, route) || !visit_file(builder, source, format, route) ||
        format == FORMAT_SECRET || route == ROUTE_PROJECT || depth >= FOLDER_DEPTH ||
        workspace_too_wide(builder, source.path))
        return;
    const struct listing *listing = builder_entries(builder, source.path);
    VEC_EACH (entry, &listing->entries) {
        if (!*room)
            return;
        --*room;
        if (entry->type != DT_DIR || entry->name[0] != '.')
            visit_tree(builder,
                       (struct source){path_join(&startup->arena, source.path, entry->name),
                                       source.untrusted},
                       format, entry->name[0] == '.' ? ROUTE_COPY : route, depth + 1, room);
    }
    startup->visits.items[index].is_listed = !listing->cause;
}

void startup_visit(struct builder *builder, const char *path, enum startup_format format,
                   enum startup_route route)
{
    visit_tree(builder, (struct source){path, route == ROUTE_PROJECT}, format, route, 0,
               &(size_t){route == ROUTE_COPY ? GUESS_LIMIT : SIZE_MAX});
}

/* Packages' scripts are long, and hold no secret of this machine's. */
static bool is_exempt(const char *path)
{
    return path_within(path, "/proc") || path_within(path, "/dev") || path_within(path, "/sys") ||
           (path_within(path, "/usr") && !path_within(path, "/usr/local"));
}

static void follow(void *owner, const char *path, enum startup_format format, bool untrusted)
{
    struct builder *builder = owner;
    struct source source = {path, untrusted};
    struct startup *startup = builder->startup;
    struct arena *arena = &startup->arena;
    struct glob_result result = {0};
    struct listings listings = {0};
    struct error err;

    if (is_exempt(path) || find_visit(startup, source, format))
        return;
    /* A folder is one that `find` is to go through. A file's own name may have brackets. */
    if (!strchr(path, '*'))
        visit_tree(builder, source, format, startup->route, 0, &(size_t){GUESS_LIMIT});
    const char *wildcard = strpbrk(path, "*?[");
    if (!wildcard || format == FORMAT_SECRET)
        return;
    const char *slash = memrchr(path, '/', (size_t)(wildcard - path));
    const char *folder = arena_strndup(arena, path, (size_t)(slash - path) + (slash == path));
    /* Such as /etc/profile.d, which has been read whole. */
    const struct startup_visit *whole =
        find_visit(startup, (struct source){folder, untrusted}, format);
    if (whole && whole->is_listed && !strchr(slash + 1, '/'))
        return;
    const char *base = recorder_folder(builder->recorder, arena, folder);
    if (base && !recorder_glob(builder->recorder, &result, arena, &listings, base, slash + 1, &err))
        builder_fail(builder, "cannot look for secrets in %s, which a start-up file reads: %s",
                     path, err.text);
    arena_free(&listings.arena);
    VEC_EACH (match, &result.matches)
        if (may_visit(builder, (struct source){*match, untrusted}, format, startup->route))
            visit_file(builder, (struct source){*match, untrusted}, format, startup->route);
}

void startup_visit_word(struct builder *builder, const char *word, enum startup_format format,
                        bool untrusted)
{
    cleaner_follow(&builder->startup->cleaner, word, (struct source){"/", untrusted}, format);
}

bool startup_begin(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    if (!policy->default_credentials.on && !policy->scrub_all.on && !policy->scrub.count &&
        !policy->denied_variables.count && !policy->masked_variables.count)
        return false;
    struct startup *startup = builder->startup = arena_alloc(builder->arena, sizeof(*startup));
    cleaner_start(&startup->cleaner,
                  (struct expander){.arena = &startup->arena,
                                    .policy = policy,
                                    .environment = &builder->basis->known_variables,
                                    .home = builder->homes.count ? builder->homes.items[0] : "/",
                                    .recorder = builder->recorder});
    startup->projects = startup->cleaner;
    startup->cleaner.follow = follow;
    startup->cleaner.owner = builder;
    return true;
}

void startup_free(struct builder *builder)
{
    if (builder->startup)
        arena_free(&builder->startup->arena);
    builder->startup = NULL;
}

void startup_clean_file(struct builder *builder, const char *path)
{
    if (builder->startup)
        startup_visit(builder, path, FORMAT_SHELL, ROUTE_COPY);
}

bool startup_cleans(const struct builder *builder, const char *path)
{
    if (builder->startup)
        VEC_EACH (file, &builder->startup->files)
            if (!strcmp((*file)->cleaning.source.path, path) && (*file)->cleaning.removed.count)
                return true;
    return false;
}

string_list startup_names(struct builder *builder)
{
    string_list names = {0};

    if (!builder->startup)
        return names;
    VEC_EACH (definition, &builder->startup->cleaner.expander.definitions)
        VEC_PUSH(builder->arena, &names, definition->name);
    VEC_EACH (definition, &builder->startup->projects.expander.definitions)
        VEC_PUSH(builder->arena, &names, definition->name);
    return names;
}

static void add_values(struct builder *builder, string_list *copies, struct cleaner *cleaner,
                       const char *name)
{
    string_list values = expander_values(&cleaner->expander, name);

    VEC_EACH (value, &values)
        VEC_PUSH(builder->arena, copies, arena_strdup(builder->arena, *value));
}

string_list startup_values(struct builder *builder, const char *name)
{
    string_list copies = {0};

    if (builder->startup) {
        add_values(builder, &copies, &builder->startup->cleaner, name);
        add_values(builder, &copies, &builder->startup->projects, name);
    }
    return copies;
}

/* Whether a mask may take its value from the file. No command may choose what is sent as ours. */
static bool may_supply(const struct builder *builder, const struct startup_file *file)
{
    /* An enrolled account gets what pam_env sets from the daemon, and only for a login. */
    if (builder->policy->enrolled && file->cleaning.format == FORMAT_LINES)
        return false;
    return file->route == ROUTE_OWN && !file->cleaning.flaw && !file->cleaning.source.untrusted;
}

const char *startup_real_value(struct builder *builder, const char *name)
{
    size_t length = strlen(name);
    const char *value = NULL;

    if (!builder->startup)
        return NULL;
    VEC_EACH (file, &builder->startup->files)
        VEC_EACH (entry, &(*file)->cleaning.given) {
            if (strncmp(*entry, name, length) != 0 || (*entry)[length] != '=' ||
                !may_supply(builder, *file))
                continue;
            const char *own = *entry + length + 1;
            if (!*own || (value && strcmp(value, own) != 0))
                return NULL;
            value = own;
        }
    return value ? arena_strdup(builder->arena, value) : NULL;
}
