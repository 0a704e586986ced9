#include "lib/explain/programs.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/command/script.h"
#include "lib/git/config.h"

#include <fcntl.h>
#include <string.h>

enum {
    EXIT_NOT_FOUND = 127,
    EXIT_SSH = 255,
    CONFIG_LIMIT = 64 << 10,
};

enum need {
    NEED_ROOT,
    NEED_DOCKER,
    NEED_KEY,
};

static const struct {
    const char *programs; /* with spaces between */
    const char *message;  /* by which the failure is known wherever it was started; or NULL */
    enum need need;
    const char *note;
} obstacles[] = {
    {"sudo su doas pkexec", "\"no new privileges\" flag is set", NEED_ROOT,
     "sudo and su cannot work in the sandbox, where no program gains rights; install tools in the "
     "workspace or the home, or ask an admin"},
    {"docker docker-compose nerdctl", "docker.sock", NEED_DOCKER,
     "Docker's socket is out of reach, as it would lead out of the sandbox; run the containers "
     "outside, or have an admin name the socket in network.allowUnixSockets"},
    {"podman buildah bwrap apptainer singularity lxc-start", NULL, NEED_ROOT,
     "containers cannot start in the sandbox, which allows no mounts; run them outside"},
    {"crontab at batch systemd-run", NULL, NEED_ROOT,
     "cron, at and systemd take no jobs from the sandbox, as those would run outside it; leave a "
     "loop running with nohup, or ask an admin for a timer"},
    {"ssh scp sftp", "Permission denied (publickey", NEED_KEY,
     "ssh has no key here, as private keys and the host's agent are hidden; to use one without "
     "showing it, name it in credentials.sshKeys"},
};

/* Whether its failure would be that of the whole text. */
static bool decides(const struct script *script, const struct simple_command *command)
{
    const struct simple_command *end = script->commands.items + script->commands.count;

    if (!strcmp(command->ending, "&&"))
        return true;
    for (const struct simple_command *next = command + 1; next < end; next++)
        if (!next->inner)
            return false;
    return strcmp(command->ending, "&") != 0;
}

static bool runs_one_of(const struct script *script, const char *programs)
{
    VEC_EACH (command, &script->commands)
        if (script_is_one_of(script_program(command), programs) && decides(script, command))
            return true;
    return false;
}

/* "ssh://HOST/PATH", or "HOST:PATH" with no slash before the colon. */
static bool is_ssh_address(const char *text)
{
    const char *colon = text + strcspn(text, ":/");

    return !strncmp(text, "ssh://", strlen("ssh://")) ||
           (colon > text && colon[0] == ':' && colon[1] != ':' && !strstr(text, "://"));
}

static bool has_only_ssh_remotes(struct arena *arena, const char *folder)
{
    const char *text =
        io_read_file(arena, AT_FDCWD, path_join(arena, folder, ".git/config"), CONFIG_LIMIT, NULL);
    git_settings settings = git_config_parse(arena, text ?: "");
    bool has = false;

    VEC_EACH (setting, &settings) {
        if (strcmp(setting->section, "remote") != 0 || strcmp(setting->key, "url") != 0)
            continue;
        if (!is_ssh_address(setting->value))
            return false;
        has = true;
    }
    return has;
}

static bool runs_git_over_ssh(struct arena *arena, const struct script *script)
{
    VEC_EACH (command, &script->commands) {
        const word_list *words = &command->words;
        if (strcmp(script_program(command), "git") != 0 || words->count < 2 ||
            !decides(script, command))
            continue;
        if (script_is_one_of(words->items[1].text, "fetch pull push") && command->folder &&
            has_only_ssh_remotes(arena, command->folder))
            return true;
        VEC_EACH (word, words)
            if (script_is_one_of(words->items[1].text, "clone ls-remote") &&
                is_ssh_address(word->text))
                return true;
    }
    return false;
}

static bool has_docker(const struct plan *plan)
{
    VEC_EACH (path, &plan->unix_sockets)
        if (strstr(*path, "docker"))
            return true;
    return plan->host_sockets;
}

string_list programs_explain(struct arena *arena, const struct policy *policy,
                             const struct plan *plan, const char *text, const char *errors,
                             int code)
{
    string_list notes = {0};
    struct script script;

    script_read(&script, arena, text ?: "", plan->folder, &plan->environment);
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        bool is_seen = obstacles[i].message && strstr(errors, obstacles[i].message);
        bool is_run = code != EXIT_NOT_FOUND && runs_one_of(&script, obstacles[i].programs);
        if (obstacles[i].need == NEED_DOCKER && has_docker(plan))
            continue;
        /* ssh fails for many reasons, so its own words count where they can be had. */
        if (obstacles[i].need == NEED_KEY) {
            is_run = !errors[0] && policy->allowed_domains.count &&
                     (is_run ? code == EXIT_SSH : runs_git_over_ssh(arena, &script));
            if (policy->ssh_keys.count || !policy->default_credentials.on)
                continue;
        }
        if (is_seen || is_run)
            VEC_PUSH(arena, &notes, obstacles[i].note);
    }
    return notes;
}
