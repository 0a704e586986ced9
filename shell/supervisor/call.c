#include "shell/supervisor/call.h"

#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/policy/codec.h"
#include "lib/policy/schema/amount.h"
#include "lib/wire/daemon.h"
#include "lib/wire/parcel.h"
#include "lib/wire/supervisor.h"
#include "shell/exec/request.h"

#include <errno.h>
#include <string.h>

enum {
    /* Goes up if a supervisor that ignored a new field would serve the call wrongly. */
    CALL_FORMAT = 4
};

static const char *const limit_keys[LIMIT_KINDS] = {
    [LIMIT_MEMORY] = SANDBOX "limits.memory",
    [LIMIT_PROCESSES] = SANDBOX "limits.processes",
    [LIMIT_CPU] = SANDBOX "limits.cpu",
    [LIMIT_TIMEOUT] = SANDBOX "limits.timeout",
};

/* For a text that is one of `arguments`, or NULL: others tell it there by its address. */
static const char *transfer_operand(struct codec *codec, const string_list *arguments,
                                    const char *operand)
{
    size_t place = 0;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->items[i] == operand)
            place = i + 1;
    place = codec_number(codec, place, arguments->count);
    return place ? arguments->items[place - 1] : NULL;
}

static void transfer_arguments(struct codec *codec, struct invocation *invocation)
{
    string_list arguments = {0};

    for (char **argument = invocation->arguments; argument && *argument; argument++)
        VEC_PUSH(codec->arena, &arguments, *argument);
    codec_texts(codec, &arguments);
    invocation->command = transfer_operand(codec, &arguments, invocation->command);
    invocation->script = transfer_operand(codec, &arguments, invocation->script);
    VEC_PUSH(codec->arena, &arguments, NULL);
    invocation->arguments = (char **)arguments.items;
    invocation->name = codec_optional_text(codec, invocation->name);
    invocation->login = codec_number(codec, invocation->login, true);
    invocation->has_command = codec_number(codec, invocation->has_command, true);
    invocation->holds = codec_number(codec, invocation->holds, true);
}

static void transfer_sources(struct codec *codec, struct policy_sources *sources)
{
    sources->folder = codec_text(codec, sources->folder);
    codec_texts(codec, &sources->environment);
    sources->workspace = codec_optional_text(codec, sources->workspace);
    sources->setting_sources = codec_optional_text(codec, sources->setting_sources);
    codec_texts(codec, &sources->settings);
    codec_texts(codec, &sources->untrusted_settings);
    codec_texts(codec, &sources->added_dirs);
    codec_texts(codec, &sources->allowed_hosts);
    sources->hosts_approved = codec_number(codec, sources->hosts_approved, true);
    sources->known_files = codec_optional_text(codec, sources->known_files);
}

static void transfer(struct codec *codec, struct call *call)
{
    call->release = codec_text(codec, call->release);
    call->step = codec_text(codec, call->step);
    call->alias = codec_text(codec, call->alias);
    call->checked = codec_number(codec, call->checked, true);
    transfer_arguments(codec, &call->invocation);
    transfer_sources(codec, &call->invocation.sources);
    call->diverted = codec_optional_text(codec, call->diverted);
    call->report = codec_optional_text(codec, call->report);
    request_transfer_descriptors(codec, &call->descriptors);
    call->in_unit = codec_number(codec, call->in_unit, true);
    call->foreground = codec_number(codec, call->foreground, true);
    call->notices = codec_number(codec, call->notices, INT32_MAX);
}

bool call_submit(int supervisor, const struct call *call, struct arena *arena)
{
    struct codec codec = {.arena = arena};
    struct call copy = *call;
    struct message message;

    transfer(&codec, &copy);
    message_start(&message, SUPERVISOR_CALL);
    message_put_number(&message, CALL_FORMAT);
    message_put_bytes(&message, &call->attributes, sizeof(call->attributes));
    return parcel_send(supervisor, &message, codec_finish(&codec), 0);
}

bool call_read(struct call *call, struct arena *arena, struct message *message)
{
    struct codec codec = {.arena = arena};

    *call = (struct call){.invocation.sources.managed_folder = POLICY_FOLDER};
    errno = EPROTO;
    if (message_get_number(message) != CALL_FORMAT)
        return false;
    message_get_bytes(message, &call->attributes, sizeof(call->attributes));
    codec.in = parcel_get(message, arena);
    if (!codec.in)
        return false;
    transfer(&codec, call);
    errno = EPROTO;
    return !message->broken && !codec.broken;
}

bool call_prompts(const struct call *call)
{
    return !call->invocation.arguments[0] && descriptors_is_terminal(&call->descriptors, 0);
}

void call_fill_caller(struct caller *caller, struct arena *arena,
                      const struct invocation *invocation)
{
    caller->folder = invocation->sources.folder;
    caller->workspace = invocation->sources.workspace;
    caller->environment = invocation->sources.environment;
    caller->script = invocation->script;
    caller->command =
        invocation->has_command ? invocation_text(invocation, arena, "/bin/sh") : NULL;
}

struct recorded_step call_as_step(struct arena *arena, const struct call *call,
                                  const struct caller *caller, const struct policy *policy)
{
    const struct invocation *invocation = &call->invocation;
    string_list secrets =
        credentials_secret_values(arena, policy, &invocation->sources.environment);

    return (struct recorded_step){
        .step = call->step,
        .login = variables_get(&caller->environment, DAEMON_LOGIN_VARIABLE),
        .directory = caller->folder,
        .text =
            text_redact(arena, invocation_text(invocation, arena, policy->shell.text), &secrets)};
}

struct welcome welcome_make(struct arena *arena, const struct policy *policy, const char *session)
{
    struct welcome welcome = {.session = session,
                              .enlists = policy->enrolled && policy_wants_cgroup(policy)};

    for (size_t i = 0; i < LIMIT_KINDS; i++) {
        const struct policy_number *limit = &policy->limits[i];
        const struct key *key = limit->value ? key_find(limit_keys[i]) : NULL;
        welcome.limits[i] = limit->value;
        welcome.limit_names[i] =
            key ? arena_printf(arena, "%s = %s (%.1000s)", key_label(key),
                               amount_text(arena, key, limit->value), limit->origin.source)
                : "";
    }
    return welcome;
}

void welcome_put(struct message *message, const struct welcome *welcome)
{
    message_start(message, SUPERVISOR_WELCOME);
    message_put_text(message, welcome->session);
    message_put_number(message, welcome->enlists);
    message_put_number(message, welcome->moves);
    for (size_t i = 0; i < LIMIT_KINDS; i++) {
        message_put_bytes(message, &welcome->limits[i], sizeof(welcome->limits[i]));
        message_put_text(message, welcome->limit_names[i]);
    }
}

struct welcome welcome_get(struct message *message, struct arena *arena)
{
    struct welcome welcome = {.session = arena_strdup(arena, message_get_text(message))};

    welcome.enlists = message_get_number(message);
    welcome.moves = message_get_number(message);
    for (size_t i = 0; i < LIMIT_KINDS; i++) {
        message_get_bytes(message, &welcome.limits[i], sizeof(welcome.limits[i]));
        welcome.limit_names[i] = arena_strdup(arena, message_get_text(message));
    }
    return welcome;
}
