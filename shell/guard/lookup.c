#include "shell/guard/lookup.h"

#include "lib/base/io.h"
#include "lib/base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)
#define MOUNT_NOSYMFOLLOW 0x2000 /* in statfs's flags */

enum {
    LINK_LIMIT = 40, /* the kernel's, for one lookup */
    PROC_ROOT_INODE = 1,
};

struct walk {
    struct trap *trap;
    const struct lookup *lookup;
    struct place *place; /* its folder is where the walk stands */
    const char *rest;
    size_t depth; /* below the start, for a scoped lookup */
    int links;
    bool wants_folder; /* a slash followed the last name, or a link that led here */
    bool knows_root;   /* see set_out */
    bool done;
};

static int opened(long fd)
{
    return fd < 0 ? -errno : (int)fd;
}

static int open_path(int folder, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {.flags = (unsigned)(flags | O_PATH | O_CLOEXEC), .resolve = resolve};

    return opened(syscall(SYS_openat2, folder, path, &how, sizeof(how)));
}

/* Takes the result of opening the file. */
static int set_file(struct place *place, int file)
{
    io_close(&place->file);
    place->file = MAX(file, -1);
    return file < 0 ? file : opened(fstat(file, &place->info));
}

/* Moves the first name of walk->rest to the place. */
static void take_name(struct walk *walk)
{
    struct place *place = walk->place;
    const char *path = walk->rest;
    size_t length = strcspn(path, "/");

    place->name = place->spelled = arena_strndup(walk->lookup->arena, path, length);
    if (path[length] || !length)
        place->spelled = length ? arena_strndup(walk->lookup->arena, path, length + 1) : "/";
    walk->rest = path + length + strspn(path + length, "/");
}

static bool has_slash(const struct place *place)
{
    return strchr(place->spelled, '/');
}

int lookup_open_start(struct trap *trap, int fd)
{
    return fd == AT_FDCWD ? caller_open_folder(trap->caller) : caller_borrow(trap->caller, fd);
}

int lookup_descriptor(struct trap *trap, int fd, struct place *place)
{
    int result = set_file(place, lookup_open_start(trap, fd));

    if (!result)
        place->held = fcntl(place->file, F_GETFL);
    place->held_by_other = false;
    return result;
}

bool lookup_share_mount(int left, int right)
{
    struct statx one;
    struct statx other;

    return statx(left, "", AT_EMPTY_PATH, STATX_MNT_ID, &one) == 0 &&
           statx(right, "", AT_EMPTY_PATH, STATX_MNT_ID, &other) == 0 &&
           one.stx_mnt_id == other.stx_mnt_id;
}

static bool crosses_mount(const struct walk *walk, int to)
{
    return (walk->lookup->resolve & RESOLVE_NO_XDEV) && walk->place->folder >= 0 &&
           !lookup_share_mount(walk->place->folder, to);
}

/* Takes the result of opening the next folder. */
static int move_to(struct walk *walk, int folder)
{
    if (folder < 0)
        return folder;
    bool crosses = crosses_mount(walk, folder);
    place_leave_folder(walk->place);
    walk->place->folder = folder;
    return crosses ? -EXDEV : 0;
}

/* Goes on with `path`, from the root if it is absolute. */
static int set_out(struct walk *walk, const char *path)
{
    const struct lookup *lookup = walk->lookup;

    walk->rest = path + strspn(path, "/");
    if (*path != '/')
        return 0;
    if (lookup->resolve & RESOLVE_BENEATH)
        return -EXDEV;
    /* Until the kernel has had a use for the root, it takes a link to there for a change of mount.
     */
    if ((lookup->resolve & RESOLVE_NO_XDEV) && !walk->knows_root)
        return -EXDEV;
    walk->depth = 0;
    return move_to(walk, lookup->resolve & RESOLVE_IN_ROOT
                             ? opened(fcntl(lookup->start, F_DUPFD_CLOEXEC, 0))
                             : open_path(AT_FDCWD, "/", 0, 0));
}

/* Goes on with a link's text in the place of its name. The text must last. */
static int substitute(struct walk *walk, const char *text)
{
    return set_out(walk, *walk->rest ? arena_printf(walk->lookup->arena, "%s/%s", text, walk->rest)
                                     : text);
}

/* Goes on from place->file, to which a link in /proc has led. */
static int land(struct walk *walk)
{
    struct place *place = walk->place;

    if (walk->lookup->resolve & RESOLVE_NO_MAGICLINKS)
        return -ELOOP;
    if ((walk->lookup->resolve & SCOPED) || crosses_mount(walk, place->file))
        return -EXDEV;
    place_leave_folder(place);
    walk->done = !*walk->rest;
    if (!walk->done) {
        place->folder = io_take(&place->file);
        place->held = O_PATH;
    }
    return 0;
}

/*
 * The links to the caller's own descriptors and current folder. These go by its pidfd, since /proc
 * shuts the guard out of a process that is not dumpable. Returns false if no such link is next.
 */
static bool take_own_link(struct walk *walk, int *result)
{
    struct place *place = walk->place;
    const char *link = walk->rest;
    int fd = AT_FDCWD;
    int length = 0;

    /* NOLINTNEXTLINE(cert-err34-c): nine digits cannot overflow */
    if (sscanf(link, "fd/%9d%n", &fd, &length) == 1 &&
        (fd < 0 || strncmp(link + 3, descriptor_name(fd).text, (size_t)length - 3) != 0))
        return false;
    if (!length && !strncmp(link, "cwd", 3))
        length = 3;
    if (!length || (link[length] && link[length] != '/'))
        return false;
    const char *rest = link + length + strspn(link + length, "/");
    if (!*rest && (walk->lookup->goal != LOOKUP_FOLLOW || link[length]))
        return false;
    *result = lookup_descriptor(walk->trap, fd, place);
    walk->rest = rest;
    if (*result == -EBADF)
        *result = -ENOENT;
    else if (!*result)
        *result = ++walk->links > LINK_LIMIT ? -ELOOP : land(walk);
    return true;
}

static int follow_self(struct walk *walk, bool thread)
{
    char *name = arena_alloc(walk->lookup->arena, 32);
    int result;

    if (take_own_link(walk, &result))
        return result;
    result = caller_name_in_proc(walk->trap->caller, thread, name);
    return result ? result : substitute(walk, name);
}

/*
 * If the link is a descriptor's, the flags that it was opened with. Its owner may have put another
 * file at that number since we followed it, so fdinfo must be seen to speak of ours.
 */
static int flags_of_link(struct walk *walk)
{
    const struct place *place = walk->place;
    struct statx file;
    const char *text = proc_read(walk->lookup->arena, place->folder,
                                 arena_printf(walk->lookup->arena, "../fdinfo/%s", place->name));
    const char *flags = strstr(text, "\nflags:\t");
    char *rest;

    if (!flags || statx(place->file, "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO, &file) < 0)
        return O_PATH;
    int held = (int)strtol(flags + strlen("\nflags:\t"), &rest, 8);
    const char *identity = arena_printf(walk->lookup->arena, "\nmnt_id:\t%llu\nino:\t%llu\n",
                                        file.stx_mnt_id, file.stx_ino);
    return strncmp(rest, identity, strlen(identity)) ? O_PATH : held;
}

/*
 * Whether a folder of /proc is one of the guard's own, whose links the kernel would let it follow
 * with no capability.
 */
static bool belongs_to_guard(const struct process_table *table, int folder)
{
    char path[64] = "";
    char own[sizeof(path) + 16];

    if (!table->is_in_view)
        return false;
    if (readlinkat(table->own_descriptors, descriptor_name(folder).text, path, sizeof(path) - 1) <
        0)
        return true;
    snprintf(own, sizeof(own), "self/task/%ld",
             strtol(path + strcspn(path, "0123456789"), NULL, 10));
    return faccessat(table->proc, own, F_OK, 0) == 0;
}

/* A link to another process's file is followed with no more rights than the caller has. */
static int follow_magic(struct walk *walk)
{
    struct place *place = walk->place;
    uint32_t usual = walk->trap->capabilities;

    if (belongs_to_guard(&walk->trap->context->processes, place->folder))
        return -EACCES;
    int result = trap_use(walk->trap, 0);
    if (!result)
        result = set_file(place, open_path(place->folder, place->name, 0, 0));
    if (!result)
        place->held = flags_of_link(walk);
    place->held_by_other = true;
    int restored = trap_use(walk->trap, usual);
    return result || restored ? MIN(result, restored) : land(walk);
}

static bool is_proc_root(int folder)
{
    struct statfs system;
    struct stat info;

    return fstat(folder, &info) == 0 && info.st_ino == PROC_ROOT_INODE &&
           fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* place->file is a link. */
static int follow(struct walk *walk)
{
    struct place *place = walk->place;
    char *text = arena_alloc(walk->lookup->arena, PATH_MAX);
    struct statfs system;

    if (fstatfs(place->file, &system) < 0)
        return -errno;
    if (++walk->links > LINK_LIMIT || (walk->lookup->resolve & RESOLVE_NO_SYMLINKS) ||
        (system.f_flags & MOUNT_NOSYMFOLLOW))
        return -ELOOP;
    if (system.f_type == PROC_SUPER_MAGIC) {
        place->through_proc = true;
        if (!is_proc_root(place->folder))
            return follow_magic(walk);
        if (!strcmp(place->name, "self") || !strcmp(place->name, "thread-self"))
            return follow_self(walk, place->name[0] == 't');
    } else if (!*walk->rest && place->info.st_uid != geteuid()) {
        /* For fs.protected_symlinks, which the kernel looks at before the resolve flags. */
        AUTO_CLOSE int probe = open_path(place->folder, place->name, 0, RESOLVE_NO_SYMLINKS);
        if (probe == -EACCES)
            return probe;
    }
    if (readlinkat(place->file, "", text, PATH_MAX - 1) < 0)
        return -errno;
    return *text ? substitute(walk, text) : -ENOENT;
}

/* Opens what the current name stands for as place->file, without following it. */
static int open_name(struct walk *walk)
{
    struct place *place = walk->place;
    const uint64_t resolve = walk->lookup->resolve & RESOLVE_NO_XDEV;
    const char *name = place->name[0] ? place->name : ".";

    if (!strcmp(name, "..") && !walk->depth && (walk->lookup->resolve & SCOPED)) {
        int result = set_file(place, open_path(place->folder, ".", 0, 0));
        return result || (walk->lookup->resolve & RESOLVE_IN_ROOT) ? result : -EXDEV;
    }
    /* Only asking for a folder sets off an automount. */
    int file =
        *walk->rest ? open_path(place->folder, name, O_NOFOLLOW | O_DIRECTORY, resolve) : -ENOTDIR;
    return set_file(place,
                    file == -ENOTDIR ? open_path(place->folder, name, O_NOFOLLOW, resolve) : file);
}

/* Takes one name off walk->rest. */
static int step(struct walk *walk)
{
    const struct lookup *lookup = walk->lookup;
    struct place *place = walk->place;

    io_close(&place->file);
    take_name(walk);
    bool is_last = !*walk->rest;
    walk->wants_folder |= is_last && has_slash(place);
    if (is_last && (lookup->goal == LOOKUP_NAME ||
                    (lookup->creates && has_slash(place) && place_is_entry(place)))) {
        walk->done = true;
        return 0;
    }
    int result = open_name(walk);
    if (result) {
        walk->done = true;
        return result == -ENOENT && is_last && lookup->creates ? 0 : result;
    }
    if (S_ISLNK(place->info.st_mode) &&
        (!is_last || walk->wants_folder || lookup->goal == LOOKUP_FOLLOW))
        return follow(walk);
    walk->done = is_last;
    if (is_last)
        return 0;
    if (!strcmp(place->name, "..")) {
        walk->depth -= walk->depth > 0;
        walk->knows_root = true;
    } else {
        walk->depth += place_is_entry(place);
    }
    return S_ISDIR(place->info.st_mode) ? move_to(walk, io_take(&place->file)) : -ENOTDIR;
}

/*
 * Goes straight to the folder of the last name. Returns false if the way there holds a link, or if
 * the lookup has rules that need each step.
 */
static bool take_short_cut(struct walk *walk, int *result)
{
    const struct lookup *lookup = walk->lookup;
    const char *last = lookup->path + strlen(lookup->path);
    char folder[PATH_MAX];

    while (last > lookup->path && last[-1] == '/')
        last--;
    while (last > lookup->path && last[-1] != '/')
        last--;
    if (last == lookup->path || lookup->resolve)
        return false;
    *(char *)mempcpy(folder, lookup->path, (size_t)(last - lookup->path)) = '\0';
    *result = move_to(walk, open_path(lookup->start, folder, O_DIRECTORY, RESOLVE_NO_SYMLINKS));
    walk->rest = last;
    return *result != -ELOOP;
}

int lookup_place(struct trap *trap, const struct lookup *lookup, struct place *place)
{
    struct walk walk = {.trap = trap,
                        .lookup = lookup,
                        .place = place,
                        .knows_root = *lookup->path == '/' || (lookup->resolve & SCOPED)};
    int result = 0;

    *place = PLACE_NONE;
    if (!*lookup->path)
        return -ENOENT;
    if (!take_short_cut(&walk, &result)) {
        place->lent = *lookup->path != '/';
        place->folder = place->lent ? lookup->start : -1;
        result = set_out(&walk, lookup->path);
    }
    while (!result && !walk.done)
        result = step(&walk);
    if (!result && place->file >= 0 && walk.wants_folder && !S_ISDIR(place->info.st_mode))
        return -ENOTDIR;
    return result;
}

bool lookup_in_view(struct trap *trap, struct place *place, struct arena *arena)
{
    struct lookup again = {.arena = arena, .start = -1, .goal = LOOKUP_LINK};
    struct place named = PLACE_NONE;
    bool found = place_path(trap, place, arena, &again.path) == 0 && again.path &&
                 lookup_place(trap, &again, &named) == 0 && place_is_entry(&named) &&
                 named.info.st_ino == place->info.st_ino && named.info.st_dev == place->info.st_dev;

    place_close(found ? place : &named);
    if (found)
        *place = named;
    return found;
}
