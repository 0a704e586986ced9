/* One connection to sbxpolicyd, from the caller's side. No step waits for more than a few seconds.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/wire/daemon.h"
#include "lib/wire/message.h"

/* Connects, checks that root listens, and starts `request` with its version. Returns -1 on failure.
 */
int call_open(struct message *request, enum daemon_message type, struct error *err);

bool call_send(int socket, struct message *message, struct error *err);

/* Any message but DAEMON_FAILED, whose text becomes the error. */
bool call_receive(int socket, struct message *message, struct error *err);

/* Sends the message, and puts in its place the answer, which must be of type `answer`. */
bool call_ask(int socket, struct message *message, enum daemon_message answer, struct error *err);

/* False, with the error for an answer that makes no sense. */
bool call_garbled(struct error *err);

struct daemon_state {
    char release[64];
    bool has_policy;
    char fault[sizeof(((struct error *)0)->text)]; /* why the files are not in force, or "" */
};

/* `type` is DAEMON_STATUS or DAEMON_RELOAD. */
bool call_for_state(struct daemon_state *state, enum daemon_message type, struct error *err);
