#include "shell/guard/step_lineage.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/audit/audit.h"
#include "shell/exec/monitor.h"
#include "shell/guard/reports.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* From Linux 6.11, on a pid namespace: what a process of ours is called there. */
#define TGID_IN_NAMESPACE _IOR(0xb7, 0x9, int)

enum {
    TRUSTED_MS = 50, /* no pid comes round again within this time */
    DEPTH_LIMIT = 256,
    SWEEP_MARGIN = 128,
    AWAITED_CALLS = 4096,
};

/* Of /proc/PID/stat, counted from the state. */
enum {
    PARENT_COLUMN = 1,
    START_TIME_COLUMN = 19,
    STACK_COLUMN = 25,
};

struct facts {
    pid_t parent; /* 0 if the process has gone */
    unsigned long long started;
    uint64_t stack;
};

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        _exit(EXIT_FAULT); /* as an arena does */
    return memory;
}

static void set_step(struct step_state **holder, struct step_state *step)
{
    if (step)
        step->users++;
    if (*holder && !--(*holder)->users)
        free(*holder);
    *holder = step;
}

static void set_approvals(struct approvals **holder, struct approvals *approvals)
{
    if (approvals)
        approvals->users++;
    if (*holder && !--(*holder)->users) {
        arena_free(&(*holder)->arena);
        free(*holder);
    }
    *holder = approvals;
}

static void set_heritage(struct heritage *holder, struct heritage heritage)
{
    holder->role = heritage.role;
    set_step(&holder->step, heritage.step);
    set_approvals(&holder->approvals, heritage.approvals);
}

static void clear(struct process *process)
{
    set_heritage(&process->heritage, (struct heritage){0});
    set_step(&process->line, NULL);
}

void lineage_add_approvals(struct heritage *heritage, const string_list *more)
{
    if (!more->count)
        return;
    struct approvals *approvals = allocate(sizeof(*approvals));
    approvals->list = string_list_copy(&approvals->arena, more);
    if (heritage->approvals)
        VEC_EACH (line, &heritage->approvals->list)
            VEC_PUSH(&approvals->arena, &approvals->list, arena_strdup(&approvals->arena, *line));
    set_approvals(&heritage->approvals, approvals);
}

/* With no `id`, it draws one. */
static struct step_state *make_step(const char *id, const char *text, const struct step_state *in)
{
    struct step_state *step = allocate(sizeof(*step));
    struct arena arena = {0};

    snprintf(step->name.id, STEP_ID_SIZE, "%s", id ?: text_draw(&arena, AUDIT_ID_DIGITS));
    snprintf(step->name.text, STEP_TEXT_SIZE, "%s",
             text_first_words(&arena, text, STEP_TEXT_SIZE - 1));
    memcpy(step->call, in ? in->call : step->name.id, STEP_ID_SIZE);
    arena_free(&arena);
    return step;
}

void lineage_begin_step(struct process *shell, const char *text)
{
    struct step_state *step = make_step(NULL, text, shell->heritage.step);

    step->shell = shell->id;
    /* A yes to the harness's own command line is none to its steps. */
    set_heritage(&shell->heritage, (struct heritage){shell->heritage.role, step, NULL});
}

void lineage_await_call(struct lineage *lineage, const string_list *fields)
{
    const char *kind = fields->items[CALL_FIELD_KIND];
    struct awaited_call call = {.socket = strtoull(fields->items[CALL_FIELD_SOCKET], NULL, 10)};

    call.shell.role = !strcmp(kind, "command")  ? ROLE_SHELL
                      : !strcmp(kind, "prompt") ? ROLE_PROMPT
                                                : ROLE_OTHER;
    set_step(&call.shell.step,
             make_step(fields->items[CALL_FIELD_STEP], fields->items[CALL_FIELD_TEXT], NULL));
    lineage_add_approvals(&call.shell, &(string_list){fields->items + CALL_FIELD_APPROVALS,
                                                      fields->count - CALL_FIELD_APPROVALS, 0});
    /* Some calls never get as far as their shell. */
    if (lineage->calls.count == AWAITED_CALLS) {
        set_heritage(&lineage->calls.items[0].shell, (struct heritage){0});
        memmove(lineage->calls.items, lineage->calls.items + 1,
                --lineage->calls.count * sizeof(call));
    }
    VEC_PUSH(&lineage->arena, &lineage->calls, call);
}

static struct facts read_facts(const struct lineage *lineage, pid_t id)
{
    struct arena arena = {0};
    const char *column = strrchr(process_read(&arena, lineage->processes, id, "stat"), ')');
    struct facts facts = {0};

    for (int i = 0; column && i <= STACK_COLUMN && (column = strchr(column + 1, ' ')); i++) {
        if (i == PARENT_COLUMN)
            facts.parent = process_table_id(
                lineage->processes, arena_strndup(&arena, column + 1, strcspn(column + 1, " ")));
        if (i == START_TIME_COLUMN)
            facts.started = strtoull(column, NULL, 10);
        if (i == STACK_COLUMN)
            facts.stack = strtoull(column, NULL, 10);
    }
    arena_free(&arena);
    return facts;
}

bool lineage_is_alive(const struct lineage *lineage, const struct process *process)
{
    return read_facts(lineage, process->id).started == process->started;
}

struct process *lineage_look_up(const struct lineage *lineage, pid_t id)
{
    struct process *process = lineage->buckets[(unsigned)id % LINEAGE_BUCKETS];

    while (process && process->id != id)
        process = process->next;
    return process;
}

/* One that has ended stays while its process group lasts, for the orphans in that. */
static void sweep(struct lineage *lineage)
{
    if (lineage->count < lineage->sweep_at + SWEEP_MARGIN)
        return;
    for (size_t i = 0; i < LINEAGE_BUCKETS; i++)
        for (struct process **link = &lineage->buckets[i], *each; (each = *link);) {
            if (kill(each->id, 0) == 0 || kill(-each->id, 0) == 0) {
                link = &each->next;
                continue;
            }
            *link = each->next;
            clear(each);
            free(each);
            lineage->count--;
        }
    lineage->sweep_at = 2 * lineage->count;
}

/* The supervisor tells of a call before it starts the monitor. */
static bool claim_call(struct lineage *lineage, struct process *process)
{
    AUTO_CLOSE int socket = process_borrow(process->id, MONITOR_SOCKET);
    struct stat info;
    bool has_socket = fstat(socket, &info) == 0 && S_ISSOCK(info.st_mode);

    lineage->hear(lineage);
    VEC_EACH (call, &lineage->calls) {
        if (!has_socket || call->socket != info.st_ino)
            continue;
        process->heritage = call->shell;
        process->heritage.role = ROLE_MONITOR;
        process->shells_role = call->shell.role;
        *call = lineage->calls.items[--lineage->calls.count];
        return true;
    }
    return false;
}

struct step_state *lineage_current_line(struct lineage *lineage, struct process *prompt,
                                        pid_t asker)
{
    const struct step_state *call = prompt->heritage.step;
    long number = prompt_line_number(&prompt->prompt, lineage->processes, prompt->id);
    struct arena arena = {0};

    /* Where the kernel does not count reads, each job is taken for a line. */
    number = number < 0 ? getpgid(asker) : number;
    if (prompt->line && prompt->line_number == number)
        return prompt->line;
    const char *text = prompt_line_text(&prompt->prompt, &arena, prompt->id);
    set_step(&prompt->line, make_step(NULL, text ?: "(a line at the prompt)", call));
    snprintf(prompt->line->parent, STEP_ID_SIZE, "%s", call ? call->name.id : "-");
    prompt->line->lacks_text = !text;
    prompt->line->is_unchecked = true;
    prompt->line_number = number;
    arena_free(&arena);
    return prompt->line;
}

void lineage_note_image(struct lineage *lineage, struct process *process, uint64_t stack)
{
    struct image *image = &lineage->images[lineage->images_seen++ % LINEAGE_IMAGES];

    image->stack = stack;
    image->process = process->id;
    set_heritage(&image->heritage, process->heritage);
}

/* The latest, since a program that turns randomization off has the same stack each time. */
static const struct image *find_image(const struct lineage *lineage, uint64_t stack)
{
    for (size_t age = 1; stack && age <= LINEAGE_IMAGES; age++) {
        const struct image *image = &lineage->images[(lineage->images_seen - age) % LINEAGE_IMAGES];
        if (image->stack == stack)
            return image;
    }
    return NULL;
}

static void inherit(struct lineage *lineage, struct process *process, struct process *parent)
{
    if (!parent || parent == process || parent->heritage.role == ROLE_SPAWNER)
        return;
    struct heritage heritage = parent->heritage;
    if (heritage.role == ROLE_PROMPT)
        heritage.step = lineage_current_line(lineage, parent, process->id);
    if (heritage.role == ROLE_PROMPT || heritage.role == ROLE_MONITOR)
        heritage.role = ROLE_SHELL;
    set_heritage(&process->heritage, heritage);
}

static void adopt(struct lineage *lineage, struct process *orphan, uint64_t stack)
{
    const struct image *image = find_image(lineage, stack);

    if (image && image->heritage.role != ROLE_PROMPT) {
        set_heritage(&orphan->heritage, image->heritage);
        return;
    }
    struct process *kin = lineage_look_up(lineage, image ? image->process : getpgid(orphan->id));
    inherit(lineage, orphan,
            kin && kin != orphan ? kin : lineage_look_up(lineage, getsid(orphan->id)));
}

static void meet_spawner(struct lineage *lineage, struct process *process)
{
    struct arena arena = {0};

    process->heritage.role = ROLE_SPAWNER;
    io_close(&lineage->commands_pids);
    lineage->commands_pids = openat(lineage->processes->proc,
                                    process_path(&arena, lineage->processes, process->id, "ns/pid"),
                                    O_RDONLY | O_CLOEXEC);
    arena_free(&arena);
}

static struct process *find(struct lineage *lineage, pid_t id, int depth)
{
    struct process *process = lineage_look_up(lineage, id);
    long now = clock_now();

    if (process && now - process->checked < TRUSTED_MS)
        return process;
    struct facts facts =
        id > 1 && depth < DEPTH_LIMIT ? read_facts(lineage, id) : (struct facts){0};
    if (!facts.parent)
        return NULL;
    if (!process) {
        process = allocate(sizeof(*process));
        process->next = lineage->buckets[(unsigned)id % LINEAGE_BUCKETS];
        lineage->buckets[(unsigned)id % LINEAGE_BUCKETS] = process;
        lineage->count++;
    }
    bool is_new = process->id != id || process->started != facts.started;
    if (is_new) {
        clear(process);
        *process = (struct process){.next = process->next, .id = id, .started = facts.started};
    }
    process->checked = now;
    process->parent = facts.parent;
    if (is_new && facts.parent == 1)
        meet_spawner(lineage, process);
    if (!is_new || facts.parent == 1)
        return process;
    /* The parent may end between the two looks. */
    struct process *parent = find(lineage, facts.parent, depth + 1);
    if (parent && parent->heritage.role != ROLE_SPAWNER)
        inherit(lineage, process, parent);
    else if (!claim_call(lineage, process))
        adopt(lineage, process, facts.stack);
    return process;
}

struct process *lineage_find(struct lineage *lineage, pid_t id)
{
    sweep(lineage);
    return find(lineage, id, 0);
}

pid_t lineage_pid_inside(const struct lineage *lineage, struct process *process)
{
    if (process && !process->pid &&
        (process->pid = ioctl(lineage->commands_pids, TGID_IN_NAMESPACE, process->id)) < 0) {
        struct arena arena = {0};
        const char *line =
            strstr(process_read(&arena, lineage->processes, process->id, "status"), "\nNSpid:");
        const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
        process->pid = last ? (pid_t)strtol(last, NULL, 10) : 0;
        arena_free(&arena);
    }
    return process ? process->pid : 0;
}
