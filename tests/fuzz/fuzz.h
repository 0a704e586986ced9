/* Fuzz targets register themselves: a file needs only this header and its FUZZ blocks. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* What is left of the fuzzer's bytes. Past their end come zeros and empty texts. */
struct input {
    const char *bytes;
    size_t left;
    struct arena *arena; /* lasts until the target returns */
    char *folder;        /* from input_folder */
};

struct fuzz_target {
    const char *name;
    void (*run)(struct input *input);
    struct fuzz_target *next;
};

void fuzz_register(struct fuzz_target *target);

/* FUZZ(name) { ... }, with `input` in scope. Its first inputs are the lines of seeds/NAME. */
#define FUZZ(name)                                                     \
    static void fuzz_##name(struct input *input);                      \
    __attribute__((constructor)) static void register_##name(void)     \
    {                                                                  \
        static struct fuzz_target target = {#name, fuzz_##name, NULL}; \
        fuzz_register(&target);                                        \
    }                                                                  \
    static void fuzz_##name(struct input *input)

#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))
#define REQUIRE_SAME(one, other) REQUIRE(!strcmp((one), (other)))

_Noreturn void fuzz_fail(const char *property, const char *file, int line);

uint8_t input_byte(struct input *input);

/* A copy of all up to the next `separator`, which is dropped, with a NUL added. */
char *input_until(struct input *input, char separator, size_t *length);

/* The same for a text, which ends at a NUL. */
char *input_text(struct input *input);

/* A copy of `text` with the edits that the rest of the input spells: four bytes each. */
const char *input_damage(struct input *input, const char *text);

/* One of the words, chosen by a byte. */
#define INPUT_WORD(input, words) ((words)[input_byte(input) % COUNT_OF(words)])

/* Makes an empty folder, which is removed when the target returns. */
const char *input_folder(struct input *input);

/* Makes a file in a folder. */
void fuzz_write_file(int folder, const char *path, const void *bytes, size_t length);
