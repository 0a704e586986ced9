/*
 * Keeps a sanitizer's report for tests/sanitized/collect. A confined process can open no log, and
 * its stderr may lead nowhere, so the file is mapped at the start. The last report wins.
 */
#include "lib/base/io.h"

#include <fcntl.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    REPORT_SIZE = 16384 /* as in collect */
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __ubsan_on_report(void);
void __ubsan_get_current_report_data(const char **kind, const char **text, const char **file,
                                     unsigned *line, unsigned *column, char **address);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static char *report = MAP_FAILED;

/* The search for leaks needs ptrace, which these programs forbid. Some tests make mmap fail. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:allocator_may_return_null=1";
}

static void keep(const char *text)
{
    if (report != MAP_FAILED)
        snprintf(report, REPORT_SIZE, "%s\n", text);
}

void __ubsan_on_report(void)
{
    const char *kind;
    const char *text;
    const char *file;
    unsigned line;
    unsigned column;
    char *address;

    __ubsan_get_current_report_data(&kind, &text, &file, &line, &column, &address);
    if (report != MAP_FAILED)
        snprintf(report, REPORT_SIZE, "%s:%u: %s\n", file, line, text);
}

__attribute__((constructor)) static void prepare(void)
{
    AUTO_CLOSE int fd = open("/run/lock/sanitizer-report", O_RDWR | O_CLOEXEC);

    report = mmap(NULL, REPORT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    __asan_set_error_report_callback(keep);
}
