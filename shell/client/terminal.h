/*
 * Relays between the caller's terminal and the command's own. Output always flows. Input flows only
 * while attached, with the caller's terminal raw: in the foreground, and once the command is meant
 * to have the keyboard. In `sbxsh -c make | less` the keys stay with less.
 */
#pragma once

#include "shell/exec/descriptors.h"

#include <poll.h>
#include <termios.h>

struct terminal {
    int outer;  /* -1 if there is no terminal, or no longer */
    int master; /* -1 until the monitor has sent it */
    bool alone; /* stdin and stdout are both the terminal, so no pipeline shares it */
    bool wanted;
    bool attached;
    bool early_modes; /* the command's were copied while another program had the terminal */
    struct termios saved;
    int typed_signal; /* what the last key typed made the command's terminal send, or 0 */
    char input[4096];
    size_t input_length;
    char output[16384];
    size_t output_length;
};

enum {
    TERMINAL_EVENTS = 2
};

bool terminal_open(struct terminal *terminal, const struct descriptors *given, struct error *err);

/* Whether the command should have its terminal's foreground now. */
bool terminal_is_due(const struct terminal *terminal);

/* Whether a full-screen program draws where our stderr goes, so that a line would spoil it. */
bool terminal_is_taken_over(const struct terminal *terminal);

/* Attaches if that is due, and detaches if not. */
void terminal_update(struct terminal *terminal);

/* Restores the caller's modes. */
void terminal_detach(struct terminal *terminal);

void terminal_resize(const struct terminal *terminal);

void terminal_prepare(const struct terminal *terminal, struct pollfd events[TERMINAL_EVENTS]);
void terminal_serve(struct terminal *terminal, const struct pollfd events[TERMINAL_EVENTS]);

/* Passes on what the command has written so far. */
void terminal_flush(struct terminal *terminal);
