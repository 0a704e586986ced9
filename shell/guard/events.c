#include "shell/guard/events.h"

#include "lib/base/io.h"
#include "shell/guard/reports.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    NOTE_WAIT_MS = 2000
};

void events_change(struct steps *steps, const struct change *change)
{
    static const char *const actions[] = {
        [CHANGE_WRITE] = "write",   [CHANGE_MAKE] = "create", [CHANGE_REMOVE] = "remove",
        [CHANGE_RENAME] = "rename", [CHANGE_LINK] = "link",   [CHANGE_ATTRIBUTES] = "attributes"};
    bool has_source =
        (change->kind == CHANGE_RENAME || change->kind == CHANGE_LINK) && change->source.path;

    if (change->kind == CHANGE_WRITE && change->target.type != S_IFREG)
        return;
    struct step_name step = step_of(steps, change->process);
    event_post(steps_events(steps), LIST_CHANGE,
               &TEXT_LIST(step.id, actions[change->kind],
                          has_source ? change->source.path : change->target.path,
                          has_source ? change->target.path : ""));
}

bool events_refusal(struct steps *steps, const struct process_table *processes, pid_t process,
                    const struct file_report *report)
{
    char step[STEP_ID_SIZE];
    char call[STEP_ID_SIZE];
    pid_t shell = step_shell_of(steps, process, step, call);
    struct arena arena = {0};
    struct received_list note;

    if (!shell || !process_minds_refusal(processes, process, true))
        return false;
    AUTO_CLOSE int answers =
        list_ask(steps_socket(steps), LIST_REFUSAL,
                 &TEXT_LIST(step, call, arena_printf(&arena, "%d", report->access), report->path,
                            report->reason ?: "", report->yields ? "1" : ""),
                 0);
    while (answers >= 0 &&
           TEMP_FAILURE_RETRY(poll(&(struct pollfd){answers, POLLIN, 0}, 1, NOTE_WAIT_MS)) > 0 &&
           list_receive(answers, &note, &arena, MSG_DONTWAIT) && note.texts.count)
        process_note(shell, note.texts.items[0]);
    arena_free(&arena);
    return answers >= 0;
}
