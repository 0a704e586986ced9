/* Unit tests register themselves: a file needs only this header and its TEST blocks. */
#pragma once

#include "lib/base/arena.h"

#include <CUnit/CUnit.h>

struct unit_test {
    const char *file;
    const char *sentence;
    CU_TestFunc run;
    struct unit_test *next;
};

void unit_register(struct unit_test *test);

/* TEST(a_sentence_about_behaviour) { ... } */
#define TEST(sentence)                                                        \
    static void sentence(void);                                               \
    __attribute__((constructor)) static void register_##sentence(void)        \
    {                                                                         \
        static struct unit_test test = {__FILE__, #sentence, sentence, NULL}; \
        unit_register(&test);                                                 \
    }                                                                         \
    static void sentence(void)

/* Checks whose failure shows the text that was found. */
#define CHECK_TEXT(found, wanted) unit_check_text((found), (wanted), 1, __FILE__, __LINE__)
#define CHECK_CONTAINS(found, part) unit_check_text((found), (part), 0, __FILE__, __LINE__)

void unit_check_text(const char *found, const char *wanted, int whole, const char *file,
                     unsigned line);

/* Reports the running test as skipped. The caller returns after it. */
void unit_skip(const char *reason);

/* An arena, and the real path of an empty folder. Both last until the running test ends. */
struct arena *unit_arena(void);
const char *unit_folder(void);

#define TEXT(...) arena_printf(unit_arena(), __VA_ARGS__)

/* `count` times `piece`. */
const char *unit_repeat(const char *piece, size_t count);

/* A copy with a double quote for each ', so that settings need no escapes in C. */
const char *unit_requote(const char *text);

/* Writes a file below unit_folder(), with its parents, and returns its path. */
const char *unit_write(const char *name, const char *content);
