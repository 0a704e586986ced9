/* The one way to tell the user something. */
#pragma once

/* For programs other than sbxsh, once, at their start. */
void log_set_program(const char *name);

/* Writes the program's name, the escaped message and a line end to stderr, in one write. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, to another descriptor. */
void log_to(int fd, const char *message);

/* For a process with no stderr of its own. `take` gets each message as it is, unescaped. */
struct log_sink {
    void (*take)(void *owner, const char *message);
    void *owner;
};

/* Sends log_line's messages there from now on. A zeroed sink stands for stderr. */
void log_divert(struct log_sink chosen);
