/*
 * A name is here if a program that a person runs in the folder starts commands from it unasked: a
 * shell, git, an editor, an agent or a manager of git's hooks. Files that describe a build, such as
 * a Makefile or .npmrc, are not: to change those is the work, and they run only when told to.
 */
#include "lib/names/list.h"

#define BECAUSE(text) PROTECTED text, NAME_PROTECTED
#define SHELL BECAUSE("a shell outside would run it")
#define LOGIN BECAUSE("a login would act on it")
#define GIT BECAUSE("git outside takes commands from it")
#define EDITOR(name) BECAUSE(name " outside takes tasks and programs from it")
#define AGENT(name) BECAUSE(name " outside takes hooks, tools or orders from it")
#define HOOKS(name) BECAUSE(name " has git outside run it")
#define OPEN "an agent keeps its work there", NAME_OPEN

#define LEFTHOOK(stem)                                                        \
    {stem ".yml", HOOKS("Lefthook")}, {stem ".yaml", HOOKS("Lefthook")},      \
        {stem ".toml", HOOKS("Lefthook")}, {stem ".json", HOOKS("Lefthook")}, \
    {                                                                         \
        stem ".jsonc", HOOKS("Lefthook")                                      \
    }

static const struct listed_name project_names[] = {
    {".bashrc", SHELL},
    {".bash_profile", SHELL},
    {".profile", SHELL},
    {".zshrc", SHELL},
    {".zprofile", SHELL},
    {".gitconfig", GIT},
    {".gitmodules", GIT},
    {".ripgreprc", BECAUSE("ripgrep outside can take a program to run from it")},

    {".vscode", EDITOR("VS Code")},
    {".idea", EDITOR("a JetBrains IDE")},
    {".zed", EDITOR("Zed")},
    {".helix", EDITOR("Helix")},
    {".nvim.lua", EDITOR("Neovim")},
    {".nvimrc", EDITOR("Neovim")},
    {".exrc", EDITOR("Vim")},
    {".devcontainer", EDITOR("an editor")}, /* its initializeCommand runs on the host */
    {".devcontainer.json", EDITOR("an editor")},

    {".mcp.json", AGENT("an agent")},
    {".agents", AGENT("an agent")},
    {".claude", AGENT("Claude Code")},
    {".claude/worktrees", OPEN},
    {".codex", AGENT("Codex")},
    {".cursor", AGENT("Cursor")},
    {".gemini", AGENT("Gemini CLI")},
    {".qwen", AGENT("Qwen Code")},
    {".opencode", AGENT("opencode")},
    {"opencode.json", AGENT("opencode")},
    {"opencode.jsonc", AGENT("opencode")},
    {".pi", AGENT("pi")},
    {".amp", AGENT("Amp")},
    {".factory", AGENT("Droid")},
    {".windsurf", AGENT("Windsurf")},
    {".kiro", AGENT("Kiro")},
    {".amazonq", AGENT("Amazon Q")},
    {".roo", AGENT("Roo Code")},
    {".kilocode", AGENT("Kilo Code")},
    {".kilo", AGENT("Kilo Code")},
    {"kilo.json", AGENT("Kilo Code")},
    {"kilo.jsonc", AGENT("Kilo Code")},
    {".cline", AGENT("Cline")},
    {".clinerules", AGENT("Cline")},
    {".augment", AGENT("Augment")},
    {".continue", AGENT("Continue")},
    {".junie", AGENT("Junie")},
    {".trae", AGENT("Trae")},
    {".openhands", AGENT("OpenHands")},
    {".vibe", AGENT("Mistral Vibe")},
    {".aider.conf.yml", AGENT("Aider")},
    {".crush.json", AGENT("Crush")},
    {"crush.json", AGENT("Crush")},
    {".github/hooks", AGENT("Copilot")},
    {".github/copilot", AGENT("Copilot")},
    {".github/agents", AGENT("Copilot")},
    {".github/skills", AGENT("Copilot")},
    {".github/extensions", AGENT("Copilot")},
    {".github/instructions", AGENT("Copilot")},
    {".github/prompts", AGENT("Copilot")},
    {".github/copilot-instructions.md", AGENT("Copilot")},
    {".github/mcp.json", AGENT("Copilot")},
    {".github/lsp.json", AGENT("Copilot")},

    {".husky", HOOKS("Husky")},
    {".githooks", HOOKS("core.hooksPath commonly")},
    {".pre-commit-config.yaml", HOOKS("pre-commit")},
    {".pre-commit-config.yml", HOOKS("prek")},
    {"prek.toml", HOOKS("prek")},
    {".overcommit.yml", HOOKS("Overcommit")},
    {".git-hooks", HOOKS("Overcommit")},
    {"hk.pkl", HOOKS("hk")},
    {"hk.local.pkl", HOOKS("hk")},
    {".lefthook", HOOKS("Lefthook")},
    {".lefthook-local", HOOKS("Lefthook")},
    LEFTHOOK("lefthook"),
    LEFTHOOK("lefthook-local"),
    LEFTHOOK(".lefthook"),
    LEFTHOOK(".lefthook-local"),
    LEFTHOOK(".config/lefthook"),
    LEFTHOOK(".config/lefthook-local"),
    {".config/hk.pkl", HOOKS("hk")},
    {".config/hk.local.pkl", HOOKS("hk")},
};

static const struct listed_name home_names[] = {
    {".bash_profile", SHELL},
    {".bash_login", SHELL},
    {".profile", SHELL},
    {".bashrc", SHELL},
    {".bash_aliases", SHELL},
    {".bash_logout", SHELL},
    {".zshenv", SHELL},
    {".zprofile", SHELL},
    {".zshrc", SHELL},
    {".zlogin", SHELL},
    {".gitconfig", GIT},
    {".vscode", EDITOR("VS Code")},
    {".claude", AGENT("Claude Code")},
    {".claude.json", AGENT("Claude Code")},
    {".codex", AGENT("Codex")},
    {".copilot", AGENT("Copilot")},
    {".cursor/hooks.json", AGENT("Cursor")},
    {".cursor/mcp.json", AGENT("Cursor")},
    {".gemini/settings.json", AGENT("Gemini CLI")},
    {".ssh", LOGIN},
    {".pam_environment", LOGIN},
    {".forward", LOGIN},
    {".local/share/systemd", LOGIN},
    {".config/git", GIT},
    {".config/systemd", LOGIN},
    {".config/environment.d", LOGIN},
    {".config/autostart", LOGIN},
    {".config/sbxsh", REASON_OURS, NAME_DENIED},
};

static const char *const harness_names[] = {
    "settings.json",
    "settings.local.json",
    "scheduled_tasks.json",
    "skills",
    "agents",
    "commands",
    "hooks",
    "workflows",
    "rules",
    ".claude.json",
    "plugins",
    "shell-snapshots",
    "session-env",
    "shell_snapshots",
    "config.toml",
    "config.json",
    "mcp-config.json",
    "hooks.json",
    "lsp-config.json",
    "environments.toml",
};

const struct listed_name *names_in_project(size_t index)
{
    return index < COUNT_OF(project_names) ? &project_names[index] : NULL;
}

const struct listed_name *names_in_home(size_t index)
{
    return index < COUNT_OF(home_names) ? &home_names[index] : NULL;
}

const char *names_in_harness_folder(size_t index)
{
    return index < COUNT_OF(harness_names) ? harness_names[index] : NULL;
}
