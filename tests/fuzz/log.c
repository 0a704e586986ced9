/* The audit log: from a session's batch to its lines, and from any lines to a terminal. */
#include "tests/fuzz/fuzz.h"

#include "ctl/log/story.h"
#include "ctl/log/verify.h"
#include "lib/base/io.h"
#include "lib/daemon/audit/write.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define SECRET "sesame-x"

struct reading {
    struct log_filter filter;
    struct story story;
    bool is_ours; /* audit_write wrote every line */
    size_t records;
};

static void take_line(void *owner, const char *line, size_t length)
{
    struct reading *reading = owner;
    json_object *record = log_pick(&reading->filter, line, length);

    if (reading->is_ours) {
        REQUIRE(record && !strstr(line, SECRET));
        REQUIRE_SAME(log_text(record, "account"), "agent");
        /* Only root's own code may say that someone logged in, or that a call has ended. */
        REQUIRE(!strstr(" login command admin answer ", log_text(record, "event")));
        const struct log_filter its = {"agent", log_text(record, "time"), log_text(record, "event"),
                                       log_text(record, "step")};
        json_object *picked = log_pick(&its, line, length);
        REQUIRE(picked);
        json_object_put(picked);
    }
    if (record) {
        reading->records++;
        story_print_record(&reading->story, record);
        story_add(&reading->story, record);
    }
    json_object_put(record);
}

/* Prints the log in both forms, of which neither may drive a terminal. Returns if it is intact. */
static bool show(struct reading *reading, struct arena *arena, const char *folder)
{
    struct audit_head head = log_read_head(arena, folder);
    FILE *real = stdout;
    log_files files;
    char *shown;
    size_t length;

    REQUIRE(log_open(&files, arena, folder) && (stdout = open_memstream(&shown, &length)));
    VEC_EACH (file, &files) {
        struct log_file copy = *file;
        REQUIRE(log_scan(&copy, take_line, reading));
    }
    story_print(&reading->story, -1);
    bool is_intact = log_verify(&files, &head, &(struct audit_head){0});
    REQUIRE(fclose(stdout) == 0);
    stdout = real;
    for (size_t i = 0; i < length; i++)
        REQUIRE(shown[i] == '\n' || ((unsigned char)shown[i] >= ' ' && shown[i] != '\x7f'));
    free(shown);
    log_close(&files);
    arena_free(&reading->story.arena);
    return is_intact;
}

/* Whatever a session reports becomes an intact log of its own account, which each filter finds. */
FUZZ(records)
{
    enum audit_source source = input_byte(input) & 1 ? SOURCE_PROXY : SOURCE_SUPERVISOR;
    struct audit audit = {.folder = input_folder(input), .account = "agent"};
    struct reading reading = {.is_ours = true};
    string_list batch = {0};
    struct error err;

    VEC_PUSH(input->arena, &audit.secrets, SECRET);
    while (input->left)
        VEC_PUSH(input->arena, &batch, input_text(input));
    VEC_PUSH(input->arena, &batch, "event=dropped");
    REQUIRE(audit_write(&audit, source, &batch, &err));
    REQUIRE(show(&reading, input->arena, audit.folder) && reading.records);
}

/* A standalone user's log may hold anything. */
FUZZ(log_lines)
{
    const char *folder = input_folder(input);

    fuzz_write_file(AT_FDCWD, audit_file_path(input->arena, folder, 0), input->bytes, input->left);
    show(&(struct reading){0}, input->arena, folder);
}
