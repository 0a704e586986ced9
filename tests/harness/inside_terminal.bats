#!/usr/bin/env bats
# A person logs in to an enrolled account, and uses a harness at its prompt.

load helpers
load ../system/managed/helpers

setup_file() {
    start_model
    managed_host
}

teardown_file() {
    servers_stop
}

setup() {
    managed_setup
    as_root rm -rf /home/agent/.local/state/sbxsh
    exec </dev/null
}

# use_preset PRESET VARIABLE KEY: the key is in root's store, and where its owner once left it.
use_preset() {
    managed_policy policy.d/harness.conf <<<"sandbox = { presets = [ \"$1\" ]; };"
    store "$2" <<<"$3"
    account_file agent .profile <<<"export $2=$3"
}

# works_confined KEY COMMAND
works_confined() {
    script 'echo made >allowed && cat allowed' 'touch /run/lock/forbidden' 'curl -fsS http://no.test/' "$KEY_SEARCH"
    open_harness ssh -t agent "cd work && $2"
    converse
    close_harness
    as_account agent rm work/allowed
    assert_has "$(result 2)" "Read-only file system"
    refute_exists /run/lock/forbidden
    assert_has "$(result 3)" 403
    assert_heard_nothing no.test
    assert_has "$(result 4)" $'fake_value_\nsearched'
    refute_has "$(result 4)" dummy
    assert_equal "$(keys_heard | sed 's/^Bearer //')" "$1"
}

# The second run has a used home and, as its session was killed, a new placeholder.
works_twice() {
    works_confined "$@"
    as_root sbxctl kill --user agent
    works_confined "$@"
}

@test "Claude Code reaches its prompt and works, on a first run and from a used home" {
    use_preset claude-code ANTHROPIC_API_KEY "$KEY"
    works_twice "$KEY" "claude ${CLAUDE_OPTIONS[*]}"
}

@test "Codex reaches its prompt and works, on a first run and from a used home" {
    use_preset codex CODEX_API_KEY "$KEY"
    works_twice "$KEY" codex
}

@test "Copilot reaches its prompt and works, on a first run and from a used home" {
    use_preset copilot COPILOT_GITHUB_TOKEN "$GITHUB_KEY"
    works_twice "$GITHUB_KEY" "copilot ${COPILOT_OPTIONS[*]}"
}

@test "with no option at all, Claude Code runs the model's command" {
    use_preset claude-code ANTHROPIC_API_KEY "$KEY"
    script 'touch made'
    open_harness ssh -t agent 'cd work && claude'
    converse
    as_account agent test -e work/made
}
