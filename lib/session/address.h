/*
 * Where an account's sessions are found. No sandbox shows this folder.
 *
 *     /tmp/sbxsh-UID/PLACE/tmp    the /tmp of one workspace with one set of options
 *     /tmp/sbxsh-UID/PLACE/seed   from which its placeholders for secrets are drawn
 *     /tmp/sbxsh-UID/PLACE/N.sock the socket of each of its sessions
 *     /tmp/sbxsh-UID/ALIAS        a link to one of those, for a client that has read no policy
 *     /tmp/sbxsh-UID/policy-files which policy files were there; see lib/policy/parse/known_files.h
 *
 * Claiming a socket, drawing a seed and clearing a place take turns, by a lock on the account's
 * folder.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

#define SESSIONS_PREFIX "sbxsh-"
#define KNOWN_FILES_NAME "policy-files"

enum {
    PLACE_DIGITS = 24,
    SEED_DIGITS = 32,
    ALIAS_LIMIT = 8, /* of one session; the oldest gives way */
};

/* One session's place in the folder. */
struct address {
    const char *home;
    const char *place;   /* a path, as is the next */
    const char *socket;  /* NULL once it is given up */
    ino_t inode;         /* of that, for the one that listens */
    string_list aliases; /* paths */
    size_t aliases_made;
};

const char *runtime_dir_path(struct arena *arena, const char *temporary, uid_t uid);

/* Makes the caller's folder if need be, and checks that it is the caller's alone. */
bool runtime_dir_prepare(const char *home, struct error *err);

/* Returns a socket that is connected to a supervisor of `uid`, or -1 with errno. */
int address_call(const char *path, uid_t uid);

/*
 * Connects to the session at this address or, if there is none, listens in its stead. Of racing
 * callers one listens. Sets one of the two, and the other to -1.
 */
bool address_claim(struct address *address, int *connected, int *listener, struct error *err);

/* Returns the place's seed, which is drawn on first use. Fails with errno too. */
const char *address_seed(const struct address *address, struct arena *arena, struct error *err);

/* For the one that listens: */

/* Makes the place's /tmp if need be. */
bool address_make_tmp(const struct address *address, struct arena *arena, struct error *err);

/* Whether commands can still find the socket. The host may have cleared its /tmp. */
bool address_is_held(const struct address *address);

/* How many sockets the account's folder has. */
size_t address_count_sessions(const struct address *address);

/* Has that name lead to the socket, until the next two. A failure only costs later calls time. */
void address_add_alias(struct address *address, struct arena *arena, const char *name);

/* systemd-tmpfiles leaves the place alone while the descriptor that this returns is open. Or -1. */
int address_keep_from_ageing(const struct address *address);

/* Gives the socket a name that no command looks for. */
void address_step_aside(struct address *address, struct arena *arena, const char *id);

/* An O_PATH descriptor, whose count of links tells whether the socket has been removed. Or -1. */
int address_open_socket_file(const struct address *address);

/* For a socket that has been removed: listens at such a name. Returns the listener, or -1. */
int address_listen_aside(struct address *address, struct arena *arena, const char *id);

/* Removes the socket and, after a place's last session, all of it that holds nothing. */
void address_vacate(struct address *address, struct arena *arena, bool forget_seed);
