#include "policyd/parser/parser.h"

#include "lib/approval/eligibility.h"
#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/credentials/variables.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/policy/encoding.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"
#include "lib/wire/proxy.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct answer {
    struct arena arena;
    string_list texts;
};

static void put(struct answer *answer, enum term term, const char *text)
{
    if (text)
        VEC_PUSH(&answer->arena, &answer->texts,
                 arena_printf(&answer->arena, "%c%s", TERM_LETTER + term, text));
}

static void put_number(struct answer *answer, enum term term, long number)
{
    put(answer, term, arena_printf(&answer->arena, "%ld", number));
}

static void put_switch(struct answer *answer, enum term term, bool on)
{
    put(answer, term, on ? "on" : NULL);
}

static void put_setting(struct answer *answer, enum term term, const struct policy_text *setting)
{
    if (!setting->text)
        return;
    put(answer, term, setting->text);
    put(answer, term, setting->origin.source);
}

static void put_texts(struct answer *answer, enum term term, string_list texts)
{
    VEC_EACH (text, &texts)
        put(answer, term, *text);
}

static void put_entries(struct answer *answer, enum term term, const policy_list *entries)
{
    VEC_EACH (entry, entries)
        put(answer, term, entry->text);
}

static void put_sources(struct answer *answer, const policy_masks *masks, bool are_files)
{
    VEC_EACH (mask, masks) {
        const char *name = are_files ? proxy_mask_name(mask, &answer->arena) : mask->target;
        const char *stored = proxy_stored_name(mask, are_files);
        put(answer, TERM_STORED, stored ? name : NULL);
        put(answer, TERM_STORED, stored);
        VEC_EACH (word, &mask->command) {
            put(answer, TERM_COMMANDS, name);
            put(answer, TERM_COMMANDS, *word);
        }
    }
}

static void tell_policy(struct answer *answer, struct policy *policy, const string_list *approved)
{
    struct arena *arena = &answer->arena;

    if (!approval_host_lock(policy))
        VEC_EACH (host, approved)
            VEC_PUSH(
                arena, &policy->allowed_domains,
                (struct policy_text){*host, {.scope = SCOPE_MANAGED, .source = APPROVED_FLAG}});
    put(answer, TERM_PROXY_POLICY, policy_encode(arena, policy, POLICY_WITH_PASSWORDS));
    put_texts(answer, TERM_WANTED, proxy_wanted_variables(policy, arena));
    put_sources(answer, &policy->masked_variables, false);
    put_sources(answer, &policy->masked_files, true);
    VEC_EACH (key, &policy->ssh_keys)
        put(answer, TERM_SSH_KEYS, key->secret);
    VEC_EACH (path, &policy->tls.extra_ca_certs)
        put_setting(answer, TERM_ROOTS, path);
    put_setting(answer, TERM_CA, &policy->tls.ca_cert);
    put_setting(answer, TERM_CA_KEY, &policy->tls.ca_key);

    put_switch(answer, TERM_SSH_FORWARDING, policy->ssh_forwarding.on);

    put_switch(answer, TERM_CGROUP, policy_wants_cgroup(policy));
    for (size_t i = 0; i < CGROUP_LIMITS; i++)
        put_number(answer, TERM_LIMITS, policy->limits[i].value);

    put_setting(answer, TERM_APPROVER, &policy->approver);
    put(answer, TERM_APPROVER_USER, policy->approver_user.text);
    put_entries(answer, TERM_APPROVER_GROUPS, &policy->approver_groups);
    put_number(answer, TERM_APPROVAL_SECONDS, policy->approval_timeout.value);
}

static bool is_named(const policy_list *patterns, const char *name)
{
    VEC_EACH (pattern, patterns)
        if (fnmatch(pattern->text, name, 0) == 0)
            return true;
    return false;
}

static enum credential_fate fate_at_login(const struct policy *policy, const char *name,
                                          const char *value)
{
    for (size_t i = 0; credential_loader_pattern(i); i++)
        if (fnmatch(credential_loader_pattern(i), name, 0) == 0)
            return FATE_REMOVED;
    if (is_named(&policy->denied_variables, name) || is_named(&policy->scrub, name))
        return FATE_REMOVED;
    return policy->default_credentials.on && !is_named(&policy->passed_variables, name)
               ? credential_default_fate(name, value)
               : FATE_KEPT;
}

static void tell_login(struct answer *answer, const struct policy *policy,
                       const string_list *variables)
{
    struct arena *arena = &answer->arena;
    string_list wanted = proxy_wanted_variables(policy, arena);

    put_texts(answer, TERM_WANTED, wanted);
    VEC_EACH (variable, variables) {
        const char *name = variables_name(arena, *variable);
        char *value =
            arena_strdup(arena, strchr(*variable, '=') ? *variable + strlen(name) + 1 : "");
        enum credential_fate fate =
            string_list_has(&wanted, name) ? FATE_REMOVED : fate_at_login(policy, name, value);
        if (fate == FATE_REMOVED)
            put(answer, TERM_CHANGES, name);
        if (fate != FATE_STRIPPED)
            continue;
        credential_strip_user_info(value, value);
        put(answer, TERM_CHANGES, arena_printf(arena, "%s=%s", name, value));
    }
}

static bool tell_request(struct answer *answer, const struct policy *policy,
                         struct approval_request request, struct error *err)
{
    if (request.kind == APPROVAL_CONNECTION && approval_host_lock(policy))
        return error_refuse(err, "%s is set", approval_host_lock(policy));
    if ((request.kind == APPROVAL_HOSTS &&
         !approval_check_hosts(policy, &answer->arena, &request.hosts, err)) ||
        !approval_complete(&request, &answer->arena, policy, err))
        return false;
    put(answer, TERM_HOST, request.host);
    put_texts(answer, TERM_SECRETS, request.secrets);
    return true;
}

static bool work_out(struct answer *answer, struct message *question,
                     const struct policy_account *account, const policy_documents *documents,
                     const string_list *variables, struct error *err)
{
    struct arena *arena = &answer->arena;
    uint32_t port = message_get_number(question);
    string_list hosts = {0};
    struct policy policy;

    while (!message_complete(question) && !question->broken)
        VEC_PUSH(arena, &hosts, message_get_text(question));
    if (!policy_load_managed(&policy, arena, documents, account, err))
        return false;
    if (question->type == PARSER_POLICY) {
        tell_policy(answer, &policy, &hosts);
        return true;
    }
    if (question->type == PARSER_LOGIN) {
        tell_login(answer, &policy, variables);
        return true;
    }
    return tell_request(answer, &policy,
                        question->type == PARSER_HOSTS
                            ? (struct approval_request){.kind = APPROVAL_HOSTS, .hosts = hosts}
                            : (struct approval_request){.kind = APPROVAL_CONNECTION,
                                                        .host = hosts.count ? hosts.items[0] : "",
                                                        .port = port},
                        err);
}

static bool send_answer(int socket, const struct answer *answer)
{
    AUTO_CLOSE int blob = blob_make_list(&answer->texts);
    struct message message;

    message_start(&message, PARSER_ANSWER);
    message.fd = blob;
    return blob >= 0 && message_send(socket, &message, 0);
}

/* A fault of its own gets no answer, or it would pass for one in the files, and not be retried. */
static bool reply(int socket, struct answer *answer, struct message *question)
{
    struct policy_account account;
    policy_documents documents;
    string_list variables;
    struct error err;

    if (!policy_bundle_read(&account, &documents, &variables, &answer->arena, question->fd))
        return false;
    errno = 0;
    if (work_out(answer, question, &account, &documents, &variables, &err))
        return send_answer(socket, answer);
    /* json-c reports a want of memory as bad syntax. */
    return errno != ENOMEM && message_post_error(socket, PARSER_FAILED, &err);
}

int parser_answer(int socket)
{
    struct answer answer = {0};
    struct message question;
    bool sent = message_receive(socket, &question, 0) && reply(socket, &answer, &question);

    io_close(&question.fd);
    arena_free(&answer.arena);
    return sent ? EXIT_SUCCESS : EXIT_FAULT;
}
