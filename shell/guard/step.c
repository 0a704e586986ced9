#include "shell/guard/step.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/command/harness_wrapper.h"
#include "lib/command/plain_command.h"
#include "shell/guard/reports.h"
#include "shell/guard/step_lineage.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define HARNESSES "claude codex gemini copilot opencode aider goose amp cursor-agent qwen crush"
/* Their shells are parts of one job. */
#define TOOLS                                                                                     \
    "make gmake ninja cmake ctest meson npm npx yarn pnpm cargo go mvn gradle bazel just git "    \
    "xargs find parallel watch awk gawk mawk tar configure bats pytest tox pip pip3 vi vim less " \
    "man"
/* What they start counts as started by their parent. */
#define WRAPPERS "env timeout nice ionice nohup setsid stdbuf time flock script strace sbxsh bwrap"

struct steps {
    struct lineage lineage; /* first, for `receive` */
    int talk;
    struct event_sender events;

    /* For the lineage and the rules. It is not held while a socket could block. */
    pthread_mutex_t lock;
    struct arena rules_arena;
    string_list rules;
};

/* To the shell of that step, or of every step if the id is empty. */
static void note_to_shells(const struct lineage *lineage, const char *note, const char *id)
{
    for (size_t i = 0; i < LINEAGE_BUCKETS; i++)
        for (const struct process *each = lineage->buckets[i]; each; each = each->next) {
            const struct step_state *step = each->heritage.step;
            if (step && step->shell == each->id && (!*id || !strcmp(id, step->name.id)) &&
                lineage_is_alive(lineage, each))
                process_note(each->id, note);
        }
}

static bool receive(struct lineage *lineage)
{
    struct steps *steps = (struct steps *)lineage;
    struct arena arena = {0};
    struct received_list list;

    while (list_receive(steps->talk, &list, &arena, MSG_DONTWAIT)) {
        if (list.type == LIST_RULES) {
            arena_free(&steps->rules_arena);
            steps->rules = string_list_copy(&steps->rules_arena, &list.texts);
        } else if (list.type == LIST_CALL && list.texts.count >= CALL_FIELD_APPROVALS) {
            lineage_await_call(lineage, &list.texts);
        } else if (list.type == LIST_NOTE && list.texts.count == 2) {
            note_to_shells(lineage, list.texts.items[0], list.texts.items[1]);
        }
        io_close(&list.answers);
    }
    bool lasts = errno == EAGAIN;
    arena_free(&arena);
    return lasts;
}

struct steps *steps_start(const struct process_table *processes, const int *supervisor)
{
    struct steps *steps = arena_alloc(&(struct arena){0}, sizeof(*steps));

    steps->lineage.processes = processes;
    steps->lineage.hear = receive;
    steps->lineage.commands_pids = -1;
    steps->talk = supervisor[GUARD_TALK];
    steps->events.socket = supervisor[GUARD_EVENTS];
    pthread_mutex_init(&steps->lock, NULL);
    return steps;
}

int steps_socket(const struct steps *steps)
{
    return steps->talk;
}

struct event_sender *steps_events(struct steps *steps)
{
    return &steps->events;
}

bool steps_receive(struct steps *steps)
{
    pthread_mutex_lock(&steps->lock);
    bool lasts = receive(&steps->lineage);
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

/* Takes the lock. */
static struct process *enter(struct steps *steps, pid_t id)
{
    pthread_mutex_lock(&steps->lock);
    return lineage_find(&steps->lineage, id);
}

/* Lets go of the lock. With a process, it puts the step on record if that is a new line. */
static struct step_name leave(struct steps *steps, struct step_state *step, pid_t process)
{
    struct step_state copy = step ? *step : (struct step_state){0};
    struct arena arena = {0};

    if (step && process)
        step->parent[0] = '\0';
    pthread_mutex_unlock(&steps->lock);
    if (copy.parent[0] && process)
        event_send(&steps->events, LIST_LINE,
                   &TEXT_LIST(copy.name.id, copy.parent,
                              process_read_link(&arena, steps->lineage.processes, process, "cwd"),
                              copy.name.text));
    arena_free(&arena);
    return copy.name;
}

struct step_name step_of(struct steps *steps, pid_t id)
{
    struct process *process = enter(steps, id);
    struct step_state *step = process ? process->heritage.step : NULL;

    if (process && process->heritage.role == ROLE_PROMPT)
        return leave(steps, lineage_current_line(&steps->lineage, process, id), id);
    /* A child makes its redirections first. A line with no text waits for the program to follow. */
    return leave(steps, step, step && step->lacks_text ? 0 : id);
}

bool step_takes_call(struct steps *steps, pid_t id)
{
    struct process *process = enter(steps, id);
    struct process *monitor = process ? lineage_look_up(&steps->lineage, process->parent) : NULL;
    bool takes = monitor && monitor->heritage.role == ROLE_MONITOR;

    if (takes) {
        process->heritage.role = monitor->shells_role;
        monitor->heritage.role = ROLE_OTHER;
    }
    struct step_name step = leave(steps, takes ? process->heritage.step : NULL, 0);
    /* The shell gets no `exec` record, by which the supervisor would know whose connections it
     * makes. */
    if (takes) {
        char pid[16];
        snprintf(pid, sizeof(pid), "%d", id);
        event_leave(&steps->events, LIST_SHELL, &TEXT_LIST(step.id, pid));
    }
    return takes;
}

static enum role next_role(const struct process *process, const struct program_call *program,
                           struct shell_use shell)
{
    enum role role = process->heritage.role == ROLE_PROMPT ? ROLE_SHELL : process->heritage.role;

    if (shell.reads_input && (role == ROLE_HARNESS || process_has_terminal(process->id)))
        return ROLE_PROMPT;
    if (program_is_one_of(program, HARNESSES))
        return ROLE_HARNESS;
    if (role == ROLE_TOOL || program_is_one_of(program, TOOLS))
        return ROLE_TOOL;
    return shell.command ? ROLE_SHELL : program_is_one_of(program, WRAPPERS) ? role : ROLE_OTHER;
}

struct program_place step_place_program(struct steps *steps, struct arena *arena, pid_t id,
                                        const struct program_call *program)
{
    struct lineage *lineage = &steps->lineage;
    struct shell_use shell = program_as_shell(program);
    struct process *process = enter(steps, id);
    struct heritage had = process ? process->heritage : (struct heritage){0};
    struct program_place place = {0};

    place.match = program_match(arena, &steps->rules, program,
                                had.approvals ? &had.approvals->list : &(string_list){0});
    if (process) {
        place.pid = lineage_pid_inside(lineage, process);
        place.parent = lineage_pid_inside(lineage, lineage_look_up(lineage, process->parent));
        place.begins_step =
            shell.command && (had.role == ROLE_HARNESS ||
                              (had.role == ROLE_OTHER && !(had.step && had.step->shell)));
        process->heritage.role = next_role(process, program, shell);
        process->prompt = (struct prompt){0};
    }
    if (had.step && had.step->parent[0] && had.step->lacks_text)
        snprintf(
            had.step->name.text, STEP_TEXT_SIZE, "%s",
            text_first_words(arena, words_join(arena, &program->arguments), STEP_TEXT_SIZE - 1));
    place.begins_line = had.step && had.step->is_unchecked;
    place.step = leave(steps, had.step, id);
    return place;
}

struct step_name step_begin(struct steps *steps, pid_t id, const char *text)
{
    struct arena arena = {0};
    const char *shown = harness_wrapper_strip(&arena, text);
    struct process *process = enter(steps, id);

    if (process)
        lineage_begin_step(process, shown);
    arena_free(&arena);
    return leave(steps, process ? process->heritage.step : NULL, 0);
}

void step_approve(struct steps *steps, pid_t id, const string_list *approvals)
{
    struct process *process = enter(steps, id);

    if (process)
        lineage_add_approvals(&process->heritage, approvals);
    pthread_mutex_unlock(&steps->lock);
}

void step_note_start(struct steps *steps, pid_t id, uint64_t stack)
{
    struct process *process = enter(steps, id);

    if (process)
        lineage_note_image(&steps->lineage, process, stack);
    if (process && process->heritage.step)
        process->heritage.step->is_unchecked = false;
    pthread_mutex_unlock(&steps->lock);
}

pid_t step_shell_of(struct steps *steps, pid_t id, char step[static STEP_ID_SIZE],
                    char call[static STEP_ID_SIZE])
{
    const struct process *process = enter(steps, id);
    const struct step_state *state = process ? process->heritage.step : NULL;
    const struct process *shell =
        state && state->shell ? lineage_look_up(&steps->lineage, state->shell) : NULL;
    pid_t found = shell && shell->heritage.step == state && lineage_is_alive(&steps->lineage, shell)
                      ? shell->id
                      : 0;

    if (found) {
        memcpy(step, state->name.id, STEP_ID_SIZE);
        memcpy(call, state->call, STEP_ID_SIZE);
    }
    pthread_mutex_unlock(&steps->lock);
    return found;
}
