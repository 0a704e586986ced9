/*
 * The parts that the guard is writing, and the thread that seals their files. Private to
 * backup*.c. All of these need backup->lock.
 */
#pragma once

#include "lib/base/map.h"
#include "shell/guard/backup_state.h"
#include "shell/guard/reports.h"
#include "shell/guard/step.h"

/* A regular file that a part has changed. */
struct tracked {
    struct open_part *part;
    const char *path;
    uint32_t number;         /* of the record that it seals */
    struct file_state after; /* as it was last seen; all 0 if that is not known */
    bool is_covered;         /* the part has what goes back to before it; see CONTENT_SUPERSEDED */
    bool is_new;             /* the part made it */
    bool is_written;         /* commands wrote its content */
    bool is_pending;         /* it is not sealed */
    bool is_listed;          /* in `pending`, which may hold sealed ones */
    bool is_noted;           /* the journal says which file it is that has stayed open */
    bool is_shared; /* a process outside had it open for writing, so its closing cannot be told */
    bool lingers;   /* the judge may yet write it */
    long since;     /* by clock_now, as is the next */
    long look_at;
};

struct open_part {
    LIST_ENTRY(open_part) link;
    struct writer writer;
    char step[STEP_ID_SIZE];
    struct client client;
    struct map files;
    struct map folders; /* the state of each before the part removed anything from it */
    VEC(struct tracked *) pending;
    long began; /* by clock_now, as are the next two */
    long last;
    long call_ended; /* 0 while it runs */
    bool is_retired; /* it takes no more changes */
    unsigned busy;   /* how many of its changes are being made without the lock */
    unsigned notes;
};

bool parts_open_store(struct backup *backup, struct error *err);

/* The part for a process's next change. NULL, after telling the command, if there can be none. */
struct open_part *parts_find(struct backup *backup, const struct step_name *step, pid_t process);

/* Whether the path, one above it or one below it is being made or removed. */
bool parts_is_busy(const struct backup *backup, const char *path);

/* Tells the command of a loss. */
void part_note(struct open_part *part, const char *path, enum content_place loss);

/* What the part last had at the path, or NULL. */
struct tracked *part_find_file(const struct open_part *part, const char *path);

/* The same among the unsealed files of all parts. */
struct tracked *parts_find_pending(const struct backup *backup, const char *path);

struct tracked *part_track(struct open_part *part, struct tracked file);

/* Has the thread seal it once it is closed. */
void parts_watch(struct backup *backup, struct tracked *file);
void parts_seal(struct backup *backup, struct tracked *file, const struct file_state *state);

/* Whether another file has taken its name, or none has it, by no command's doing. */
bool tracked_is_replaced(const struct tracked *file, const struct file_state *now);

void parts_follow_move(struct backup *backup, const char *from, const char *to);

/* Whether this session's commands wrote the content. It may say no in error. */
bool parts_have_written(const struct backup *backup, const struct file_state *state);

/* For a file that lives on under another name than its descriptors show. The second may say no in
 * error. */
void parts_note_survivor(const struct backup *backup, const struct file_state *state);
bool parts_is_survivor(const struct backup *backup, const struct file_state *state);

/* Seals what can be, and retires all parts. Returns whether none is left. */
bool parts_settle(struct backup *backup);
