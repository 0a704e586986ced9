/* Runs the unit tests whose file or name holds the argument, or all, and prints TAP. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static struct unit_test *tests;
static struct unit_test **tests_end = &tests;
static struct arena arena;
static char *folder;
static const char *skip_reason;

void unit_register(struct unit_test *test)
{
    *tests_end = test;
    tests_end = &test->next;
}

void unit_check_text(const char *found, const char *wanted, int whole, const char *file,
                     unsigned line)
{
    int good = found && (whole ? !strcmp(found, wanted) : strstr(found, wanted) != NULL);

    CU_assertImplementation(
        good, line, arena_printf(&arena, "wanted <%s>, found <%s>", wanted, found ? found : "NULL"),
        file, "", CU_FALSE);
}

void unit_skip(const char *reason)
{
    skip_reason = reason;
    CU_PASS("skipped");
}

struct arena *unit_arena(void)
{
    return &arena;
}

const char *unit_folder(void)
{
    char pattern[] = "/var/tmp/sbxsh-unit-XXXXXX";

    if (!folder && mkdtemp(pattern))
        folder = realpath(pattern, NULL);
    if (!folder)
        abort();
    return folder;
}

const char *unit_repeat(const char *piece, size_t count)
{
    char *text = arena_alloc(&arena, strlen(piece) * count + 1);

    for (char *end = text; count; count--)
        end = stpcpy(end, piece);
    return text;
}

const char *unit_requote(const char *text)
{
    char *copy = arena_strdup(&arena, text);

    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

const char *unit_write(const char *name, const char *content)
{
    char *path = arena_printf(&arena, "%s/%s", unit_folder(), name);

    for (char *slash = path + strlen(unit_folder()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    if (!file || fputs(content, file) < 0 || fclose(file) != 0)
        abort();
    return path;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void tear_down(void)
{
    if (folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(folder);
    folder = NULL;
    arena_free(&arena);
}

int main(int argc, char **argv)
{
    const char *filter = argc > 1 ? argv[1] : "";
    int count = 0;
    int failed = 0;

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    CU_pSuite suite = CU_add_suite_with_setup_and_teardown("unit", NULL, NULL, NULL, tear_down);
    for (struct unit_test *test = tests; test; test = test->next) {
        if (!strstr(test->file, filter) && !strstr(test->sentence, filter))
            continue;
        skip_reason = NULL;
        CU_ErrorCode code = CU_run_test(suite, CU_add_test(suite, test->sentence, test->run));
        int good = code == CUE_SUCCESS && CU_get_number_of_asserts() && !CU_get_failure_list();
        printf("%s %d %s%s%s\n", good ? "ok" : "not ok", ++count, test->sentence,
               skip_reason ? " # skip " : "", skip_reason ? skip_reason : "");
        for (CU_pFailureRecord at = CU_get_failure_list(); at; at = at->pNext)
            printf("# %s:%u: %s\n", at->strFileName, at->uiLineNumber, at->strCondition);
        failed += !good;
    }
    printf("1..%d\n", count);
    CU_cleanup_registry();
    return failed || !count;
}
