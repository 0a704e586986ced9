#include "shell/guard/step.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/command/harness_wrapper.h"
#include "lib/command/plain_command.h"
#include "lib/daemon/audit/audit.h"
#include "shell/exec/monitor.h"
#include "shell/guard/reports.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* From Linux 6.11, on a pid namespace: what a process of ours is called there. */
#define TGID_IN_NAMESPACE _IOR(0xb7, 0x9, int)

#define HARNESSES "claude codex gemini copilot opencode aider goose amp cursor-agent qwen crush"
/* Their shells are parts of one job. */
#define TOOLS                                                                                     \
    "make gmake ninja cmake ctest meson npm npx yarn pnpm cargo go mvn gradle bazel just git "    \
    "xargs find parallel watch awk gawk mawk tar configure bats pytest tox pip pip3 vi vim less " \
    "man"
/* What they start counts as started by their parent. */
#define WRAPPERS "env timeout nice ionice nohup setsid stdbuf time flock script strace sbxsh bwrap"

enum {
    BUCKETS = 256,
    TRUSTED_MS = 50, /* no pid comes round again within this time */
    DEPTH_LIMIT = 256,
    SWEEP_MARGIN = 128,
    AWAITED_CALLS = 4096,
    START_TIME_COLUMN = 19, /* of /proc/PID/stat, counted from the state */
};

enum role {
    ROLE_OTHER, /* may be a harness that we do not know, unless a harness has started it */
    ROLE_SPAWNER,
    ROLE_MONITOR, /* until its command has started */
    ROLE_SHELL,   /* runs a command string, or a line */
    ROLE_PROMPT,
    ROLE_HARNESS,
    ROLE_TOOL,
};

/* Shared by its processes, as is the next. */
struct step_state {
    unsigned users;
    struct step_name name;
    char call[STEP_ID_SIZE];
    pid_t shell;               /* of a harness's step; else 0 */
    char parent[STEP_ID_SIZE]; /* of a line that has yet to be put on record; else empty */
};

struct approvals {
    unsigned users;
    struct arena arena;
    string_list list;
};

struct process {
    struct process *next;
    pid_t id;
    unsigned long long started;
    long checked; /* by clock_now */
    pid_t pid;    /* as commands see it; 0 until that is needed */
    pid_t parent; /* when it was checked */
    enum role role;
    enum role shells_role; /* a monitor's */
    struct step_state *step;
    struct approvals *approvals;
    struct step_state *line; /* a prompt's latest, and its count of reads at that time */
    long reads;
};

struct awaited_call {
    ino_t socket;
    struct process monitor;
};

struct steps {
    const struct process_table *processes;
    int supervisor[GUARD_SOCKETS];

    pthread_mutex_t lock; /* for all below. It is not held while a socket could block. */
    struct process *buckets[BUCKETS];
    size_t count;
    size_t sweep_at;
    int commands_pids; /* their pid namespace, or -1 */
    struct arena rules_arena;
    string_list rules;
    struct arena arena;
    VEC(struct awaited_call) calls;
};

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        _exit(EXIT_FAULT); /* as an arena does */
    return memory;
}

struct steps *steps_start(const struct process_table *processes, const int *supervisor)
{
    struct steps *steps = allocate(sizeof(*steps));

    steps->processes = processes;
    steps->commands_pids = -1;
    memcpy(steps->supervisor, supervisor, sizeof(steps->supervisor));
    pthread_mutex_init(&steps->lock, NULL);
    return steps;
}

int steps_socket(const struct steps *steps, enum guard_socket which)
{
    return steps->supervisor[which];
}

static void set_step(struct step_state **holder, struct step_state *step)
{
    if (step)
        step->users++;
    if (*holder && !--(*holder)->users)
        free(*holder);
    *holder = step;
}

static void set_approvals(struct process *process, struct approvals *approvals)
{
    if (approvals)
        approvals->users++;
    if (process->approvals && !--process->approvals->users) {
        arena_free(&process->approvals->arena);
        free(process->approvals);
    }
    process->approvals = approvals;
}

static void add_approvals(struct process *process, const string_list *more)
{
    if (!more->count)
        return;
    struct approvals *approvals = allocate(sizeof(*approvals));
    approvals->list = string_list_copy(&approvals->arena, more);
    if (process->approvals)
        VEC_EACH (line, &process->approvals->list)
            VEC_PUSH(&approvals->arena, &approvals->list, arena_strdup(&approvals->arena, *line));
    set_approvals(process, approvals);
}

static void clear(struct process *process)
{
    set_step(&process->step, NULL);
    set_step(&process->line, NULL);
    set_approvals(process, NULL);
}

/* With no `id`, it draws one. */
static struct step_state *make_step(const char *id, const char *text, const struct step_state *in)
{
    struct step_state *step = allocate(sizeof(*step));
    struct arena arena = {0};

    snprintf(step->name.id, STEP_ID_SIZE, "%s", id ?: text_draw(&arena, AUDIT_ID_DIGITS));
    snprintf(step->name.text, STEP_TEXT_SIZE, "%s", text);
    memcpy(step->call, in ? in->call : step->name.id, STEP_ID_SIZE);
    arena_free(&arena);
    return step;
}

static void await_call(struct steps *steps, const string_list *fields)
{
    const char *kind = fields->items[CALL_FIELD_KIND];
    struct awaited_call call = {.socket = strtoull(fields->items[CALL_FIELD_SOCKET], NULL, 10)};

    call.monitor.shells_role = !strcmp(kind, "command")  ? ROLE_SHELL
                               : !strcmp(kind, "prompt") ? ROLE_PROMPT
                                                         : ROLE_OTHER;
    set_step(&call.monitor.step,
             make_step(fields->items[CALL_FIELD_STEP], fields->items[CALL_FIELD_TEXT], NULL));
    add_approvals(&call.monitor, &(string_list){fields->items + CALL_FIELD_APPROVALS,
                                                fields->count - CALL_FIELD_APPROVALS, 0});
    /* Some calls never get as far as their shell. */
    if (steps->calls.count == AWAITED_CALLS) {
        clear(&steps->calls.items[0].monitor);
        memmove(steps->calls.items, steps->calls.items + 1, --steps->calls.count * sizeof(call));
    }
    VEC_PUSH(&steps->arena, &steps->calls, call);
}

struct facts {
    pid_t parent; /* 0 if the process has gone */
    unsigned long long started;
};

static const char *read_about(const struct steps *steps, struct arena *arena, pid_t id,
                              const char *file)
{
    return process_read(arena, steps->processes, id, file);
}

static struct facts read_facts(const struct steps *steps, pid_t id)
{
    struct arena arena = {0};
    const char *column = strrchr(read_about(steps, &arena, id, "stat"), ')');
    struct facts facts = {0};

    for (int i = 0; column && i <= START_TIME_COLUMN && (column = strchr(column + 1, ' ')); i++) {
        if (i == 1)
            facts.parent = process_table_id(steps->processes,
                                            arena_printf(&arena, "%ld", strtol(column, NULL, 10)));
        if (i == START_TIME_COLUMN)
            facts.started = strtoull(column, NULL, 10);
    }
    arena_free(&arena);
    return facts;
}

static void note_to_shells(struct steps *steps, const char *note)
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (const struct process *each = steps->buckets[i]; each; each = each->next)
            if (each->step && each->step->shell == each->id &&
                read_facts(steps, each->id).started == each->started)
                process_note(each->id, note);
}

static bool receive(struct steps *steps)
{
    struct arena arena = {0};
    struct received_list list;

    while (list_receive(steps->supervisor[GUARD_TALK], &list, &arena, MSG_DONTWAIT)) {
        if (list.type == LIST_RULES) {
            arena_free(&steps->rules_arena);
            steps->rules = string_list_copy(&steps->rules_arena, &list.texts);
        } else if (list.type == LIST_CALL && list.texts.count >= CALL_FIELD_APPROVALS) {
            await_call(steps, &list.texts);
        } else if (list.type == LIST_NOTE && list.texts.count) {
            note_to_shells(steps, list.texts.items[0]);
        }
    }
    bool lasts = errno == EAGAIN;
    arena_free(&arena);
    return lasts;
}

bool steps_receive(struct steps *steps)
{
    pthread_mutex_lock(&steps->lock);
    bool lasts = receive(steps);
    pthread_mutex_unlock(&steps->lock);
    return lasts;
}

bool steps_have_rules(struct steps *steps)
{
    pthread_mutex_lock(&steps->lock);
    bool have = steps->rules.count > 0;
    pthread_mutex_unlock(&steps->lock);
    return have;
}

static struct process *look_up(const struct steps *steps, pid_t id)
{
    struct process *process = steps->buckets[(unsigned)id % BUCKETS];

    while (process && process->id != id)
        process = process->next;
    return process;
}

/* One that has ended stays while its process group lasts, for the orphans in that. */
static void sweep(struct steps *steps)
{
    if (steps->count < steps->sweep_at + SWEEP_MARGIN)
        return;
    for (size_t i = 0; i < BUCKETS; i++)
        for (struct process **link = &steps->buckets[i], *each; (each = *link);) {
            if (kill(each->id, 0) == 0 || kill(-each->id, 0) == 0) {
                link = &each->next;
                continue;
            }
            *link = each->next;
            clear(each);
            free(each);
            steps->count--;
        }
    steps->sweep_at = 2 * steps->count;
}

/* The supervisor tells of a call before it starts the monitor. */
static bool claim_call(struct steps *steps, struct process *process)
{
    AUTO_CLOSE int socket = process_borrow(process->id, MONITOR_SOCKET);
    struct stat info;
    bool has_socket = fstat(socket, &info) == 0 && S_ISSOCK(info.st_mode);

    receive(steps);
    VEC_EACH (call, &steps->calls) {
        if (!has_socket || call->socket != info.st_ino)
            continue;
        process->role = ROLE_MONITOR;
        process->shells_role = call->monitor.shells_role;
        process->step = call->monitor.step;
        process->approvals = call->monitor.approvals;
        *call = steps->calls.items[--steps->calls.count];
        return true;
    }
    return false;
}

/*
 * A shell that has read since its last line began is at a new one. Where the kernel does not count
 * reads, each job is taken for a line.
 */
static struct step_state *current_line(struct steps *steps, struct process *prompt, pid_t asker)
{
    struct arena arena = {0};
    const char *self = process_path(&arena, steps->processes, prompt->id, "io");
    const char *count = strstr(
        read_about(steps, &arena, prompt->id, arena_printf(&arena, "task/%s", self)), "syscr:");
    long reads = count ? strtol(count + strlen("syscr:"), NULL, 10) : getpgid(asker);

    arena_free(&arena);
    if (!prompt->line || prompt->reads != reads) {
        set_step(&prompt->line, make_step(NULL, "(a line at the prompt)", prompt->step));
        snprintf(prompt->line->parent, STEP_ID_SIZE, "%s",
                 prompt->step ? prompt->step->name.id : "-");
    }
    prompt->reads = reads;
    return prompt->line;
}

static void inherit(struct steps *steps, struct process *process, struct process *parent)
{
    if (parent && parent->role == ROLE_SPAWNER) {
        if (claim_call(steps, process))
            return;
        parent = look_up(steps, getpgid(process->id));
        if (!parent || parent == process)
            parent = look_up(steps, getsid(process->id));
    }
    if (!parent || parent == process || parent->role == ROLE_SPAWNER)
        return;
    bool is_typed = parent->role == ROLE_PROMPT;
    process->role = is_typed || parent->role == ROLE_MONITOR ? ROLE_SHELL : parent->role;
    set_step(&process->step, is_typed ? current_line(steps, parent, process->id) : parent->step);
    set_approvals(process, parent->approvals);
}

static void meet_spawner(struct steps *steps, struct process *process)
{
    struct arena arena = {0};

    process->role = ROLE_SPAWNER;
    io_close(&steps->commands_pids);
    steps->commands_pids =
        openat(steps->processes->proc,
               process_path(&arena, steps->processes, process->id, "ns/pid"), O_RDONLY | O_CLOEXEC);
    arena_free(&arena);
}

/* NULL if it has gone. */
static struct process *find(struct steps *steps, pid_t id, int depth)
{
    struct process *process = look_up(steps, id);
    long now = clock_now();

    if (process && now - process->checked < TRUSTED_MS)
        return process;
    struct facts facts = id > 1 && depth < DEPTH_LIMIT ? read_facts(steps, id) : (struct facts){0};
    if (!facts.parent)
        return NULL;
    if (!process) {
        process = allocate(sizeof(*process));
        process->next = steps->buckets[(unsigned)id % BUCKETS];
        steps->buckets[(unsigned)id % BUCKETS] = process;
        steps->count++;
    }
    bool is_new = process->id != id || process->started != facts.started;
    if (is_new) {
        clear(process);
        *process = (struct process){.next = process->next, .id = id, .started = facts.started};
    }
    process->checked = now;
    process->parent = facts.parent;
    if (is_new && facts.parent == 1)
        meet_spawner(steps, process);
    else if (is_new)
        inherit(steps, process, find(steps, facts.parent, depth + 1));
    return process;
}

/* Takes the lock. */
static struct process *enter(struct steps *steps, pid_t id)
{
    pthread_mutex_lock(&steps->lock);
    sweep(steps);
    return find(steps, id, 0);
}

/* Lets go of the lock, and puts the step on record if it is a new line. */
static struct step_name leave(struct steps *steps, struct step_state *step, const char *folder)
{
    struct step_state copy = step ? *step : (struct step_state){0};

    if (step && folder)
        step->parent[0] = '\0';
    pthread_mutex_unlock(&steps->lock);
    if (copy.parent[0] && folder)
        list_send(steps->supervisor[GUARD_EVENTS], LIST_LINE,
                  &TEXT_LIST(copy.name.id, copy.parent, folder, copy.name.text), 0);
    return copy.name;
}

struct step_name step_of(struct steps *steps, pid_t id)
{
    struct process *process = enter(steps, id);

    if (process && process->role == ROLE_PROMPT)
        return leave(steps, current_line(steps, process, id), "");
    /* A child makes its redirections first. Its line is recorded with the program that follows. */
    return leave(steps, process ? process->step : NULL, NULL);
}

bool step_takes_call(struct steps *steps, pid_t id)
{
    struct process *process = enter(steps, id);
    struct process *monitor = process ? look_up(steps, process->parent) : NULL;
    bool takes = monitor && monitor->role == ROLE_MONITOR;

    if (takes) {
        process->role = monitor->shells_role;
        monitor->role = ROLE_OTHER;
    }
    pthread_mutex_unlock(&steps->lock);
    return takes;
}

static pid_t pid_inside(const struct steps *steps, struct arena *arena, struct process *process)
{
    if (process && !process->pid &&
        (process->pid = ioctl(steps->commands_pids, TGID_IN_NAMESPACE, process->id)) < 0) {
        const char *line = strstr(read_about(steps, arena, process->id, "status"), "\nNSpid:");
        const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
        process->pid = last ? (pid_t)strtol(last, NULL, 10) : 0;
    }
    return process ? process->pid : 0;
}

static enum role next_role(const struct process *process, const struct program_call *program,
                           struct shell_use shell)
{
    enum role role = process->role == ROLE_PROMPT ? ROLE_SHELL : process->role;

    if (shell.reads_input && (role == ROLE_HARNESS || process_has_terminal(process->id)))
        return ROLE_PROMPT;
    if (program_is_one_of(program, HARNESSES))
        return ROLE_HARNESS;
    if (role == ROLE_TOOL || program_is_one_of(program, TOOLS))
        return ROLE_TOOL;
    return shell.command ? ROLE_SHELL : program_is_one_of(program, WRAPPERS) ? role : ROLE_OTHER;
}

struct program_place step_place_program(struct steps *steps, struct arena *arena, pid_t id,
                                        const struct program_call *program, const char *folder)
{
    struct shell_use shell = program_as_shell(program);
    struct process *process = enter(steps, id);
    struct step_state *step = process ? process->step : NULL;
    struct program_place place = {0};

    place.match = program_match(arena, &steps->rules, program,
                                process && process->approvals ? &process->approvals->list
                                                              : &(string_list){0});
    if (process) {
        place.pid = pid_inside(steps, arena, process);
        place.parent = pid_inside(steps, arena, look_up(steps, process->parent));
        place.begins_step =
            shell.command && (process->role == ROLE_HARNESS ||
                              (process->role == ROLE_OTHER && !(step && step->shell)));
        process->role = next_role(process, program, shell);
    }
    if (step && step->parent[0])
        snprintf(
            step->name.text, STEP_TEXT_SIZE, "%s",
            text_first_words(arena, words_join(arena, &program->arguments), STEP_TEXT_SIZE - 1));
    place.step = leave(steps, step, folder);
    return place;
}

struct step_name step_begin(struct steps *steps, pid_t id, const char *text)
{
    struct arena arena = {0};
    const char *shown = harness_wrapper_strip(&arena, text);
    struct process *process = enter(steps, id);

    if (process) {
        set_step(&process->step, make_step(NULL, shown, process->step));
        process->step->shell = id;
        /* A yes to the harness's own command line is none to its steps. */
        set_approvals(process, NULL);
    }
    arena_free(&arena);
    return leave(steps, process ? process->step : NULL, NULL);
}

void step_approve(struct steps *steps, pid_t id, const string_list *approvals)
{
    struct process *process = enter(steps, id);

    if (process)
        add_approvals(process, approvals);
    pthread_mutex_unlock(&steps->lock);
}

pid_t step_shell_of(struct steps *steps, pid_t id, char step[static STEP_ID_SIZE],
                    char call[static STEP_ID_SIZE])
{
    const struct process *process = enter(steps, id);
    const struct step_state *state = process ? process->step : NULL;
    const struct process *shell = state && state->shell ? find(steps, state->shell, 0) : NULL;
    pid_t found = shell && shell->step == state ? shell->id : 0;

    if (found) {
        memcpy(step, state->name.id, STEP_ID_SIZE);
        memcpy(call, state->call, STEP_ID_SIZE);
    }
    pthread_mutex_unlock(&steps->lock);
    return found;
}
