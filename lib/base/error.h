/* A function that can fail returns false and leaves one line for the user in a struct error. */
#pragma once

#include <stdbool.h>

enum {
    EXIT_FAULT = 125,   /* sbxsh itself failed */
    EXIT_REFUSED = 126, /* policy forbids the command */
};

enum error_kind {
    ERROR_FAULT,
    ERROR_REFUSED,
    ERROR_UNAVAILABLE, /* a fault that lies in the host: its kernel offers no sandbox */
};

struct error {
    enum error_kind kind;
    char text[2048];
};

/* Writes the message. "%m" stands for errno, which is kept. An argument may be err->text. */
void error_format(struct error *err, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Each of these is false, for use in a return statement. */
#define error_set(err, ...) (error_format((err), ERROR_FAULT, __VA_ARGS__), false)
#define error_refuse(err, ...) (error_format((err), ERROR_REFUSED, __VA_ARGS__), false)
#define error_unavailable(err, ...) (error_format((err), ERROR_UNAVAILABLE, __VA_ARGS__), false)

/* Logs the message and returns the exit status that goes with it. */
int error_report(const struct error *err);
