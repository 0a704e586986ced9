/*
 * What a session's guard and its supervisor say to each other. Each message is a list of texts.
 *
 * They have two socket pairs, which no command can reach. Events go on one that the supervisor
 * reads at intervals, so that a busy command does not wake it for each. A full socket makes the
 * command wait, and so loses nothing. All else goes on the other pair, and is read at once.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdint.h>

enum guard_socket {
    GUARD_EVENTS,
    GUARD_TALK,
    GUARD_SOCKETS,
};

enum guard_list {
    /* Events. */
    LIST_EXEC = 1, /* enum exec_field */
    LIST_CHANGE,   /* the step, the action, the path, and a second path or "" */
    LIST_LINE,     /* a step at a prompt: enum step_field, with no variables */
    LIST_SHELL,    /* a call's step, and its shell's pid in the guard's namespace */

    /* Questions, each with a socket for the answers. That is closed after the last. */
    LIST_STEP,    /* enum step_field. LIST_RULING answers. */
    LIST_MAY_RUN, /* a line's program, as its LIST_STEP but with no text. LIST_RULING answers. */
    LIST_ASK,     /* enum step_field, with a program's words as the text; then the reason */
    LIST_REFUSAL, /* enum refusal_field. LIST_NOTE answers, for each note. */
    /* "run", "refuse" or "ask"; the reason; the approvals of lib/command/program.h that a yes
     * gives. The answers of approval.h follow "ask", and are the only ones to LIST_ASK. */
    LIST_RULING,
    /* These two come by list_ask_by, with a file. A message with an errno or 0 answers. */
    LIST_GROUP, /* the group's id */
    LIST_ACL,   /* whether it is ACL_FOR_NEW_FILES, its size, and its bytes; second, its source */

    /* To the guard. */
    LIST_RULES, /* as from program_rules */
    LIST_CALL,  /* enum call_field */
    /* A line for stderr. As a question, with a step's id or "" for all; closed when it is written.
     */
    LIST_NOTE,

    LIST_RING, /* among the events: see guard_events.h. The first has the ring in `answers`. */
};

/* The extended attributes that hold ACLs. */
#define ACL_FOR_ACCESS "system.posix_acl_access"
#define ACL_FOR_NEW_FILES "system.posix_acl_default"

enum exec_field {
    EXEC_STEP,
    EXEC_VERDICT,
    EXEC_RULE,
    EXEC_PROGRAM,
    EXEC_FOLDER,
    EXEC_PROCESS, /* in the guard's pid namespace; the next two as commands see them */
    EXEC_PID,
    EXEC_PARENT,
    EXEC_ARGUMENTS, /* from here on */
};

enum step_field {
    STEP_FIELD_ID,
    STEP_FIELD_PARENT,
    STEP_FIELD_FOLDER,
    STEP_FIELD_TEXT,
    STEP_FIELD_REST, /* a shell's variables, from here on */
};

enum refusal_field {
    REFUSAL_STEP,
    REFUSAL_CALL,
    REFUSAL_ACCESS, /* these four are those of struct file_report */
    REFUSAL_PATH,
    REFUSAL_REASON,
    REFUSAL_YIELDS,
    REFUSAL_FIELDS,
};

enum call_field {
    CALL_FIELD_STEP,
    CALL_FIELD_SOCKET, /* the inode of its monitor's socket, by which the guard knows it */
    CALL_FIELD_KIND,   /* "command", "prompt" or "script" */
    CALL_FIELD_TEXT,
    CALL_FIELD_APPROVALS, /* from here on */
};

#define TEXT_LIST(...)                            \
    ((string_list){(const char *[]){__VA_ARGS__}, \
                   sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *), 0})

struct received_list {
    uint32_t type;
    string_list texts; /* empty if they could not be read */
    int answers;       /* a question's socket, which the receiver closes; else -1 */
};

/* `flags` are those of send and recv. These fail with errno. */
bool list_send(int socket, enum guard_list type, const string_list *texts, int flags);
bool list_receive(int socket, struct received_list *list, struct arena *arena, int flags);

/* Returns the socket on which the answers come, or -1. */
int list_ask(int socket, enum guard_list type, const string_list *texts, int flags);

/*
 * The same with no texts. The receiver finds `request`, which has the type, on that socket, and
 * then a message with the descriptor `second`, unless that is -1.
 */
struct message;
int list_ask_by(int socket, struct message *request, int second);
