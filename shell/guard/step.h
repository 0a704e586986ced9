/*
 * A step is the unit of the log and of the history: a call of sbxsh, a shell with a command string
 * that a harness inside starts, or a line run at a prompt.
 *
 * step_lineage.h says how a process gets its step. A program's name decides only how work is
 * divided into steps, never what is allowed.
 *
 * Any thread may call these. Processes go by their ids in the guard's pid namespace.
 */
#pragma once

#include "lib/command/program.h"
#include "lib/wire/guard_events.h"
#include "shell/guard/caller.h"

enum {
    STEP_ID_SIZE = 24,
    STEP_TEXT_SIZE = 512,
};

struct step_name {
    char id[STEP_ID_SIZE];     /* as in the log; empty if the process belongs to no known step */
    char text[STEP_TEXT_SIZE]; /* the start of its command, which may hold a secret */
};

struct steps;

/* `supervisor` has the sockets of lib/wire/guard.h. */
struct steps *steps_start(const struct process_table *processes, const int *supervisor);

/* Whether any rule could match a program. */
bool steps_have_rules(struct steps *steps);

/* The ways to the supervisor: for questions, and for events. */
int steps_socket(const struct steps *steps);
struct event_sender *steps_events(struct steps *steps);

/* Takes what the supervisor has sent. Returns false once that has gone. */
bool steps_receive(struct steps *steps);

struct step_name step_of(struct steps *steps, pid_t id);

/* True once for each call: the process is about to become its shell, whose text has been judged. */
bool step_takes_call(struct steps *steps, pid_t id);

/* Where a program that is about to run stands. The texts are copies. */
struct program_place {
    struct step_name step;
    bool begins_step; /* it is a shell that a harness has started; see step_begin */
    bool begins_line; /* no program of its line at a prompt has run yet */
    pid_t pid;        /* these two as commands see them */
    pid_t parent;
    struct program_match match;
};

struct program_place step_place_program(struct steps *steps, struct arena *arena, pid_t id,
                                        const struct program_call *program);

/* Makes the process the shell of a new step, and returns that step's name. */
struct step_name step_begin(struct steps *steps, pid_t id, const char *text);

/* Spares this process, and those that it starts, a second question about these lines. */
void step_approve(struct steps *steps, pid_t id, const string_list *approvals);

/* The program may run. Its forks will be known by the start of its stack, even as orphans. */
void step_note_start(struct steps *steps, pid_t id, uint64_t stack);

/* For a process in a harness's step, returns that step's shell and sets the two ids. Else 0. */
pid_t step_shell_of(struct steps *steps, pid_t id, char step[static STEP_ID_SIZE],
                    char call[static STEP_ID_SIZE]);
