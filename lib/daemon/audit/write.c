#include "lib/daemon/audit/write.h"

#include "lib/daemon/audit/budget.h"
#include "lib/daemon/audit/entry.h"
#include "lib/daemon/audit/file.h"
#include "lib/daemon/audit/syslog.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    WRITE_LIMIT = 256 /* records under one hold of the lock */
};

/* What is written under one hold of the lock. */
struct writing {
    const struct audit *audit;
    struct arena arena;
    struct audit_file file;
    struct budget budget;
    struct utsname system;
    struct audit_lines lines;
};

static void queue(struct writing *writing, struct entry *entry, bool to_file)
{
    entry_text(entry, "machine", writing->system.nodename);
    VEC_PUSH(&writing->arena, &writing->lines,
             (struct audit_line){.json = entry->json, .syslog_only = !to_file});
}

static void mark_overruns(struct writing *writing, enum budget_place place)
{
    const struct audit account = {.account = writing->audit->account, .uid = writing->audit->uid};

    for (struct overrun overrun; budget_next_overrun(&writing->budget, place, &overrun);) {
        struct entry mark = entry_start(&account, "dropped");
        entry_number(&mark, "count", overrun.count);
        entry_word(&mark, "of", overrun.kind);
        entry_time(&mark, "since", (struct timespec){.tv_sec = overrun.since});
        entry_word(&mark, "cause",
                   place == BUDGET_FILE ? "over the account's budget"
                                        : "over the account's budget for syslog; see the file");
        queue(writing, &mark, place == BUDGET_FILE);
    }
}

static void mark_losses(struct writing *writing)
{
    const struct audit_head *head = &writing->file.head;
    const struct audit nobody = {0};

    if (!head->lost)
        return;
    struct entry mark = entry_start(&nobody, "dropped");
    entry_number(&mark, "count", head->lost);
    entry_time(&mark, "since", (struct timespec){.tv_sec = head->lost_since});
    entry_word(&mark, "cause",
               arena_printf(&writing->arena, "the log could not be written: %s",
                            strerror((int)head->lost_cause)));
    queue(writing, &mark, true);
}

/* Under the lock. Afterwards `lines` has what syslog is to get. */
static void choose_for_syslog(struct writing *writing, size_t first, size_t end)
{
    for (struct audit_line *line = writing->lines.items + first; line < writing->lines.items + end;
         line++)
        line->withheld = !budget_take(&writing->budget, BUDGET_SYSLOG, line->json);
    mark_overruns(writing, BUDGET_SYSLOG);
}

static bool write_entries(struct entry *entries, size_t count, struct audit_fds fds,
                          struct error *err)
{
    struct writing writing = {.audit = entries[0].audit};
    const struct audit *audit = writing.audit;
    bool good = true;

    uname(&writing.system);
    audit_file_start(&writing.file, &writing.arena, fds);
    budget_open(&writing.budget, fds.budget, fds.log);
    mark_losses(&writing);
    size_t first = writing.lines.count;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (budget_take(&writing.budget, BUDGET_FILE, entry->json))
            queue(&writing, entry, true);
        else
            json_object_put(entry->json);
    }
    const char *spent = budget_spent_kind(&writing.budget);
    if (spent)
        good = error_set(
            err, "this account has used up its budget for %s in the audit log; try again later",
            spent);
    size_t end = writing.lines.count;
    mark_overruns(&writing, BUDGET_FILE);
    if (!audit_file_append(&writing.file, &writing.lines, writing.lines.count - first)) {
        good = error_set(err, "cannot write %s: %m",
                         audit_file_path(&writing.arena, audit->folder, 0));
        if (!audit->folder && !first)
            audit_syslog_complain(err->text);
        if (first)
            writing.lines.items[0].withheld = true;
    }
    if (!audit->folder) {
        choose_for_syslog(&writing, first, end);
        audit_syslog_send(&writing.lines, &writing.file.head, writing.system.nodename);
    }
    budget_save(&writing.budget);
    audit_file_close(&writing.file);
    VEC_EACH (line, &writing.lines)
        json_object_put(line->json);
    arena_free(&writing.arena);
    return good;
}

bool audit_write_by(audit_opener *open_files, const struct audit *audit, enum audit_source source,
                    const string_list *batch, struct error *err)
{
    struct entry entries[WRITE_LIMIT];
    string_list rest = *batch;
    bool good = true;

    while (rest.count) {
        size_t count = 0;
        while (count < WRITE_LIMIT && entry_next(&entries[count], audit, source, &rest))
            count++;
        if (count)
            good &= write_entries(entries, count, open_files(audit), err);
    }
    return good;
}

bool audit_write(const struct audit *audit, enum audit_source source, const string_list *batch,
                 struct error *err)
{
    return audit_write_by(audit_open, audit, source, batch, err);
}
