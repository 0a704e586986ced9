/*
 * What `sbxctl history`, `diff` and `undo` ask for, and the items that they get. Outside, sbxctl
 * answers itself (answer.h). Inside it has no way to the store, and the guard answers.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/codec.h"

#include <stdint.h>

/*
 * To ask the guard, call setxattr with these flags, which the kernel would refuse, and the encoded
 * request as the value. It returns a blob of the encoded items.
 */
#define HISTORY_CALL 0x73627868

/* The id for changes by a process whose step the guard does not know. */
#define NO_STEP "unknown"

enum {
    HISTORY_REQUEST_LIMIT = 4 << 20,
    HISTORY_ANSWER_LIMIT = 256 << 20,
};

enum history_verb {
    HISTORY_LIST,
    HISTORY_DIFF,
    HISTORY_UNDO,
};

struct history_request {
    enum history_verb verb;
    const char *step; /* an id or its start. With neither this nor `since`, the last step */
    int64_t since;    /* nanoseconds since 1970, or 0 */
    bool force;
    string_list paths; /* as in workspace.h; none for all */
};

enum item_kind {
    ITEM_STEP,     /* one that changed files */
    ITEM_FILE,     /* one that differs */
    ITEM_LEFT,     /* `name` was not undone or is not shown, for the reason in `text` */
    ITEM_WARNING,  /* the answer falls short, as `text` says */
    ITEM_PROGRESS, /* `count` of `total` */
    ITEM_UNDONE,   /* `count` names; `name` is the undo's own id, and `text` says of what */
    ITEM_ERROR,
};

struct file_side {
    uint32_t mode; /* 0 if it is absent */
    int64_t size;
    const char *text; /* NULL if it is binary, very large or in a folder that is summed up */
};

struct history_item {
    enum item_kind kind;
    const char *name; /* a step's id, or a path with no slash at its start */
    const char *text; /* a step's command; for a file, the folder that it is summed up in, or "" */
    size_t count;
    size_t total;

    int64_t time;
    string_list created, changed, removed;
    string_list lost; /* paths and reasons in turn */
    bool is_incomplete;

    struct file_side before, after;
};

struct history_sink {
    void (*take)(void *owner, const struct history_item *item);
    void *owner;
};

/* Each writes its value, or reads it back; see codec.h. */
void history_request_transfer(struct codec *codec, struct history_request *request);
void history_item_transfer(struct codec *codec, struct history_item *item);
