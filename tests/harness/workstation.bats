#!/usr/bin/env bats
# The harnesses as a person starts them, with no wrap, after enroll --keep-shell.

# shellcheck disable=SC2016 # Inner shells expand these.

load helpers
load ../system/managed/helpers
load wrapped

setup() {
    common_setup
    export ANTHROPIC_API_KEY=$KEY CODEX_API_KEY=$KEY COPILOT_GITHUB_TOKEN=$GITHUB_KEY
    enroll --keep-shell "$TEST_USER"
    daemon_start
    exec </dev/null
}

@test "plain Claude Code is confined to the folder where it began, until unenroll" {
    mkdir ~/other
    script_confined
    claude "${CLAUDE_ARGUMENTS[@]}"
    assert_confined
    audit_has 'echo made'

    script 'mkdir -p a && cd a' 'touch ../above' 'cd ~/other' 'touch escaped'
    claude --add-dir ~/other "${CLAUDE_ARGUMENTS[@]}"
    assert_exists above
    refute_exists ~/other/escaped

    script_confined
    sbxctl wrap -- claude "${CLAUDE_ARGUMENTS[@]}"
    assert_confined

    as_root sbxctl unenroll "$TEST_USER"
    script "touch $OUTSIDE/forbidden"
    claude "${CLAUDE_ARGUMENTS[@]}"
    assert_exists "$OUTSIDE/forbidden"
}

@test "plain Codex runs no command and is told of wrap, under which it works" {
    script "touch $OUTSIDE/forbidden" "$(patch_adding "$OUTSIDE/patched")"
    codex "${CODEX_OPTIONS[@]}" "${CODEX_ARGUMENTS[@]}"
    assert_equal "$(ls "$OUTSIDE")" ""
    assert_has "$(result 1)" "sbxctl wrap -- codex"

    script_confined
    sbxctl wrap -- codex "${CODEX_ARGUMENTS[@]}"
    assert_confined
}

@test "plain Copilot is confined in a login's environment, and runs no command in any other" {
    script "touch $OUTSIDE/forbidden"
    copilot "${COPILOT_OPTIONS[@]}" --prompt go
    refute_exists "$OUTSIDE/forbidden"
    assert_has "$(result 1)" "sbxctl wrap -- copilot"

    script_confined
    bash -lc 'copilot "$@"' - "${COPILOT_OPTIONS[@]}" --prompt go
    assert_confined
}
