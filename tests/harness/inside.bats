#!/usr/bin/env bats
# The whole harness runs inside an enrolled account, with its key in root's store.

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
    exec </dev/null
}

# prepare PRESET VARIABLE STEP...
prepare() {
    managed_policy policy.d/harness.conf <<<"sandbox = { presets = [ \"$1\" ]; };"
    as_root sbxctl secret set "$2" <<<"$KEY"
    at_teardown as_root sbxctl secret remove "$2"
    script 'echo made >allowed && cat allowed' 'touch /run/lock/forbidden' 'curl -fsS http://no.test/' \
        "cat /proc/[0-9]*/environ | tr '\0' '\n' | grep -a -e ^$2= -e sk-dummy | sort -u" "${@:3}"
}

assert_confined() {
    assert_success
    assert_output_has "all done"
    assert_equal "$(as_account agent cat work/allowed)" made
    assert_has "$(result 2)" "Read-only file system"
    refute_exists /run/lock/forbidden
    assert_has "$(result 3)" 403
    assert_heard_nothing no.test
    assert_has "$(result 4)" =fake_value_
    refute_has "$(<"$MODEL/request")" "$KEY"
    not as_root grep -rqF "$KEY" /home/agent
}

@test "Claude Code works with a key that it never sees, and keeps its state" {
    prepare claude-code ANTHROPIC_API_KEY 'mkdir sub && cd sub' pwd '["Read", {"file_path": "/home/agent/.ssh/authorized_keys"}]'
    run H "cd work && claude ${CLAUDE_ARGUMENTS[*]}"
    assert_confined
    assert_equal "$(keys_heard)" "$KEY"
    assert_equal "$(result 6)" /home/agent/work/sub
    assert_has "$(result 7)" "(failed)"
    not as_account agent test -e .claude

    rm "$MODEL/request"
    H "cd work && claude --continue ${CLAUDE_ARGUMENTS[*]}"
    assert_has "$(<"$MODEL/request")" "cat allowed"
}

@test "Codex works with a key that it never sees, and keeps its state" {
    prepare codex CODEX_API_KEY "$(patch_adding patched)" "$(patch_adding /home/agent/patched)"
    run H "cd work && codex ${CODEX_ARGUMENTS[*]}"
    assert_confined
    assert_equal "$(keys_heard)" "Bearer $KEY"
    assert_equal "$(as_account agent cat work/patched)" text
    not as_account agent test -e patched
    as_account agent grep -rqF "cat allowed" .local/state/sbxsh/codex/sessions
}

@test "each step of Claude Code and of Codex gets its own refusals, notes and approvals" {
    managed_policy policy.d/rules.conf <<<'sandbox = { approvalTimeout = 1;
        commands = { deny = [ "git push *" ]; ask = [ "mkdir asked", "rm -f" ]; }; };'
    as_account agent tee work/release <<<'git -C . push' >/dev/null
    for harness in "claude-code ANTHROPIC_API_KEY claude ${CLAUDE_ARGUMENTS[*]}" \
        "codex CODEX_API_KEY codex ${CODEX_ARGUMENTS[*]}"; do
        read -r preset variable command <<<"$harness"
        rm -f "$MODEL/request"
        prepare "$preset" "$variable" 'sh release' 'mkdir asked'
        run H "cd work && $command"
        assert_confined
        assert_has "$(result 2)" "sbxsh: blocked"
        assert_has "$(result 5)" '"git push" matches "git push *" in commands.deny'
        assert_has "$(result 6)" "needs an approval"
        assert_equal "$(events step 'select(.text == "sh release").step' | tail -1)" \
            "$(events exec 'select(.argv == ["git", "-C", ".", "push"]).step' | tail -1)"
    done
}

@test "a harness that a command starts with someone else's key does not reach the model" {
    prepare claude-code ANTHROPIC_API_KEY
    run H "cd work && ANTHROPIC_API_KEY=sk-someone-elses-1 claude ${CLAUDE_ARGUMENTS[*]}"
    assert_output_has "holds a credential that is not this sandbox's"
    refute_exists "$MODEL/keys"

    prepare codex CODEX_API_KEY
    run H "cd work && CODEX_API_KEY=sk-someone-elses-1 codex ${CODEX_ARGUMENTS[*]}"
    assert_output_has "holds a credential that is not this sandbox's"
    refute_exists "$MODEL/keys"
}
