#include "lib/session/inheritance.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/message.h"
#include "lib/wire/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* On the name of a place that the user has been told of. sbxctl still finds its sockets. */
#define TOLD_SUFFIX ".old"

enum {
    OLD_PLACE_DIGITS = 32,
    PATIENCE_MS = 1000,
};
_Static_assert((int)OLD_PLACE_DIGITS != (int)PLACE_DIGITS, "the length tells the two kinds apart");

struct old_place {
    const char *path;
    bool in_use;
    const char *workspace; /* NULL unless a session has answered */
    uint32_t started;      /* the latest of those */
    string_list ids;
};

static void ask_session(struct old_place *place, struct arena *arena, const char *path)
{
    AUTO_CLOSE int socket = address_call(path, geteuid());
    struct message message;

    place->in_use |= socket >= 0 || (errno != ECONNREFUSED && errno != ENOENT);
    message_start(&message, SUPERVISOR_DESCRIBE);
    if (socket < 0 || !message_send(socket, &message, 0) ||
        poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_MS) != 1 ||
        !message_receive(socket, &message, 0))
        return;
    io_close(&message.fd);
    const char *id = arena_strdup(arena, message_get_text(&message));
    const char *workspace = arena_strdup(arena, message_get_text(&message));
    uint32_t started = message_get_number(&message);
    if (message.type != SUPERVISOR_DESCRIPTION || message.broken)
        return;
    VEC_PUSH(arena, &place->ids, id);
    place->workspace = workspace;
    place->started = started > place->started ? started : place->started;
}

static struct old_place survey(struct arena *arena, const char *path)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, path, O_NOFOLLOW);
    struct old_place place = {.path = path};

    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (entry->d_type == DT_SOCK)
            ask_session(&place, arena, path_join(arena, path, entry->d_name));
    return place;
}

static bool has_files(const char *folder)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, O_NOFOLLOW);

    return dir && io_next_entry(dir);
}

/*
 * Mounts follow a folder that is renamed, so running processes keep their /tmp. Of racing callers
 * one succeeds, and that one tells the user.
 */
static void hand_on(const struct old_place *place, const char *successor, string_list *lines,
                    struct arena *arena)
{
    const char *path = successor ?: arena_printf(arena, "%s" TOLD_SUFFIX, place->path);
    const char *tmp = path_join(arena, path, "tmp");

    if (renameat2(AT_FDCWD, place->path, AT_FDCWD, path, RENAME_NOREPLACE) < 0)
        return;
    VEC_EACH (id, &place->ids)
        VEC_PUSH(arena, lines,
                 arena_printf(arena,
                              "session %s is from before the upgrade, and new commands %s its "
                              "processes or its localhost; outside the sandbox, end it with "
                              "\"sbxctl kill %s\", and then start its servers again",
                              *id, successor ? "share its /tmp, but not" : "do not see", *id));
    if (!successor && has_files(tmp))
        VEC_PUSH(arena, lines,
                 arena_printf(arena,
                              "a sandbox's /tmp from before the upgrade is now %s, outside the "
                              "sandbox; copy from there what you still need",
                              tmp));
}

string_list inheritance_take(const struct address *address, struct arena *arena,
                             const char *workspace)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, address->home, O_NOFOLLOW);
    VEC(struct old_place) places = {0};
    const struct old_place *latest = NULL;
    string_list lines = {0};

    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (entry->d_type == DT_DIR && strlen(entry->d_name) == OLD_PLACE_DIGITS) {
            struct old_place place = survey(arena, path_join(arena, address->home, entry->d_name));
            /* Another workspace's waits for a command there. */
            if (!place.in_use || (place.workspace && !strcmp(place.workspace, workspace)))
                VEC_PUSH(arena, &places, place);
        }
    VEC_EACH (place, &places)
        if (place->workspace && (!latest || place->started > latest->started))
            latest = place;
    if (latest)
        hand_on(latest, address->place, &lines, arena);
    /* This passes over the one that has just been renamed. */
    VEC_EACH (place, &places)
        hand_on(place, NULL, &lines, arena);
    return lines;
}
