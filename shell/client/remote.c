#include "shell/client/remote.h"

#include "lib/base/log.h"
#include "lib/base/variables.h"
#include "lib/command/plain_command.h"
#include "shell/client/forced_command.h"
#include "shell/exec/notify.h"

#include <string.h>

#define REQUEST_VARIABLE "SSH_ORIGINAL_COMMAND"
#define INTERNAL_SFTP "internal-sftp"
#define SFTP_FOLDERS "/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec/ssh"

static bool starts_with_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    return !strncmp(text, word, length) && strchr(" \t", text[length]);
}

static void append(string_list *list, struct arena *arena, const string_list *more)
{
    VEC_EACH (item, more)
        VEC_PUSH(arena, list, *item);
}

static void take_flags(struct invocation *call, struct arena *arena, const struct invocation *inner)
{
    struct policy_sources *sources = &call->sources;
    const struct policy_sources *asked = &inner->sources;

    if (!sources->account.login) {
        append(&sources->untrusted_settings, arena, &asked->settings);
        if (asked->added_dirs.count || asked->allowed_hosts.count || asked->workspace ||
            asked->setting_sources)
            log_line("in a command string, options other than --settings are not applied, and that "
                     "may only restrict");
        return;
    }
    append(&sources->settings, arena, &asked->settings);
    append(&sources->added_dirs, arena, &asked->added_dirs);
    append(&sources->allowed_hosts, arena, &asked->allowed_hosts);
    if (asked->workspace)
        sources->workspace = asked->workspace;
    if (asked->setting_sources)
        sources->setting_sources = asked->setting_sources;
}

static bool names_us(const char *text, const struct caller *caller)
{
    return text && (starts_with_word(text, "sbxsh") || starts_with_word(text, caller->self));
}

bool remote_is_due(const struct invocation *call, const struct caller *caller)
{
    return call->from_sshd || names_us(invocation_sole_command(call), caller);
}

static bool read_own_call(struct invocation *call, const struct caller *caller, struct arena *arena,
                          struct error *err)
{
    const char *text = invocation_sole_command(call);
    const char *home = call->sources.account.enrolled ? call->sources.account.home
                                                      : variables_get(&caller->environment, "HOME");
    struct invocation inner;
    string_list words;

    if (!names_us(text, caller) || !words_split(&words, arena, text, home))
        return true;
    VEC_PUSH(arena, &words, NULL);
    if (!invocation_parse(&inner, arena, (char **)words.items, err))
        return false;
    take_flags(call, arena, &inner);
    inner.sources = call->sources;
    inner.login = call->login;
    inner.isolated |= call->isolated;
    *call = inner;
    return true;
}

/*
 * ForceCommand puts us in the place of whatever was asked for, sshd's built-in sftp included.
 * A command that the login is held to finds the client's in SSH_ORIGINAL_COMMAND, as under sshd.
 */
static bool read_request(struct invocation *call, struct caller *caller, struct arena *arena,
                         struct error *err)
{
    string_list *environment = &caller->environment;
    char **arguments = arena_alloc(arena, 3 * sizeof(*arguments));
    const char *request = NULL;

    if (call->sources.account.login && variables_get(environment, "SSH_CONNECTION") &&
        !forced_command_find(&request, arena, &call->sources.account,
                             variables_get(environment, AUTH_INFO_VARIABLE), err))
        return false;
    variables_unset(environment, AUTH_INFO_VARIABLE);
    /* No login is a service, and its client must not pick a socket of the host for us to write to.
     */
    variables_unset(environment, NOTIFY_VARIABLE);
    if (!request) {
        request = variables_get(environment, REQUEST_VARIABLE);
        variables_unset(environment, REQUEST_VARIABLE);
    }
    if (request && starts_with_word(request, INTERNAL_SFTP))
        request = arena_printf(arena, "PATH=" SFTP_FOLDERS " exec sftp-server%s",
                               request + strlen(INTERNAL_SFTP));
    if (request) {
        arguments[0] = "-c";
        arguments[1] = (char *)request;
    }
    *call = (struct invocation){.sources = call->sources,
                                .unsandboxed = call->unsandboxed,
                                .isolated = call->isolated,
                                .login = !request,
                                .arguments = arguments,
                                .command = request,
                                .has_command = request != NULL};
    return true;
}

bool remote_unwrap(struct invocation *call, struct caller *caller, struct arena *arena,
                   struct error *err)
{
    if (!call->from_sshd && !read_own_call(call, caller, arena, err))
        return false;
    if (!call->from_sshd)
        return true;
    return read_request(call, caller, arena, err) && read_own_call(call, caller, arena, err);
}
