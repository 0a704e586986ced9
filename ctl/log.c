/* sbxctl log: prints the audit log, oldest line first. */
#include "lib/base/log.h"
#include "ctl/command.h"
#include "lib/base/text.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FOLLOW_MICROSECONDS = 100 * 1000
};

struct reader {
    bool json;
    FILE *current; /* the newest file so far */
};

static void print_member(const char *name, struct json_object *value)
{
    struct arena arena = {0};
    const char *text = value ? json_object_get_string(value) : "unknown";
    bool heads = !strcmp(name, "time") || !strcmp(name, "event");

    /* In quotes, a command's text cannot pass for further fields. */
    if (!text[0] || strpbrk(text, " \"\\=\n\t"))
        text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
    printf("%s%s%s%s", strcmp(name, "time") ? " " : "", heads ? "" : text_escape(&arena, name),
           heads ? "" : "=", text_escape(&arena, text));
    arena_free(&arena);
}

static void print_line(const struct reader *reader, const char *line)
{
    struct json_object *record = json_tokener_parse(line);

    if (!json_object_is_type(record, json_type_object)) {
        log_line("passed over a line that is not a record");
    } else if (reader->json) {
        fputs(line, stdout);
    } else {
        json_object_object_foreach(record, name, value) print_member(name, value);
        putchar('\n');
    }
    json_object_put(record);
}

/* A line that is still being written is left for the next call. */
static void print_rest(const struct reader *reader, FILE *file)
{
    char *line = NULL;
    size_t size = 0;

    for (ssize_t length; (length = getline(&line, &size, file)) > 0;) {
        if (line[length - 1] != '\n') {
            fseek(file, -length, SEEK_CUR);
            break;
        }
        print_line(reader, line);
    }
    free(line);
    clearerr(file);
}

static void close_all(FILE **files)
{
    for (int age = 0; age < AUDIT_FILES; age++)
        if (files[age])
            fclose(files[age]);
}

static ino_t inode_of(FILE *file)
{
    struct stat info;

    return file && fstat(fileno(file), &info) == 0 ? info.st_ino : 0;
}

/* Opens, by age, the files that are newer than the current one. */
static bool open_newer(const struct reader *reader, FILE **newer)
{
    char path[sizeof(AUDIT_LOG ".-2147483648")] = AUDIT_LOG;
    ino_t before = 0;
    struct stat info;

    for (int age = 0; age < AUDIT_FILES; age++) {
        if (age)
            snprintf(path, sizeof(path), AUDIT_LOG ".%d", age);
        if (stat(path, &info) < 0) {
            if (errno != ENOENT)
                return false;
            continue;
        }
        if (info.st_ino == inode_of(reader->current))
            break;
        /* A rotation meanwhile brings the same file up again. */
        if (info.st_ino != before && !(newer[age] = fopen(path, "re")) && errno != ENOENT)
            return false;
        before = info.st_ino;
    }
    return access(AUDIT_FOLDER, F_OK) == 0;
}

static bool print_news(struct reader *reader)
{
    FILE *newer[AUDIT_FILES] = {0};

    if (!open_newer(reader, newer)) {
        int cause = errno;
        close_all(newer);
        errno = cause;
        return false;
    }
    if (reader->current)
        print_rest(reader, reader->current);
    for (int age = AUDIT_FILES - 1; age >= 0; age--) {
        if (!newer[age])
            continue;
        if (reader->current)
            fclose(reader->current);
        reader->current = newer[age];
        print_rest(reader, reader->current);
    }
    return true;
}

static int fail(void)
{
    if (errno == ENOENT)
        log_line("there is no audit log: sbxpolicyd keeps it, and has not run here");
    else if (errno == EACCES)
        log_line("cannot read " AUDIT_LOG ": %m; run this as root");
    else
        log_line("cannot read " AUDIT_LOG ": %m");
    return EXIT_FAILURE;
}

static int run(struct arena *arena, char **words)
{
    struct reader reader = {0};
    bool follow = false;
    bool good;

    (void)arena;
    for (; *words; words++) {
        if (!strcmp(*words, "--json"))
            reader.json = true;
        else if (!strcmp(*words, "--follow"))
            follow = true;
        else
            return EXIT_USAGE;
    }
    while ((good = print_news(&reader)) && follow && fflush(stdout) == 0)
        usleep(FOLLOW_MICROSECONDS);
    int status = good ? EXIT_SUCCESS : fail();
    if (reader.current)
        fclose(reader.current);
    return status;
}

CTL_COMMAND(log, "[--json] [--follow]", "print the audit log", run);
