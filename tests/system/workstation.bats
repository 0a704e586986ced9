#!/usr/bin/env bats
# enroll --keep-shell and the harnesses' managed settings. tests/harness/workstation.bats has the
# real harnesses.

# shellcheck disable=SC2016 # Inner shells expand these.

load enroll/helpers
load doctor/helpers

CLAUDE_SETTINGS=/etc/claude-code/managed-settings.d/50-sbxsh.json

# usage: run_harness NAME [VARIABLE=VALUE...]. A program of that name runs as agent until teardown.
run_harness() {
    background as_account agent env "${@:2}" bash -c 'exec -a "$0" sleep 100' "/opt/bin/$1"
    at_teardown as_root pkill -u agent -f "^/opt/bin/$1"
    wait_for pgrep -u agent -f "^/opt/bin/$1"
}

@test "Claude Code's managed settings send its commands to sbxsh, in the folder where it began" {
    enroll --keep-shell agent
    daemon_start
    as_account agent mkdir work/project work/other
    mapfile -t variables < <(jq -r '.env | to_entries[] | "\(.key)=\(.value)"' $CLAUDE_SETTINGS)
    run as_account agent env --chdir work/project "${variables[@]}" bash -c \
        '(cd ../other && exec "$CLAUDE_CODE_SHELL" -c "touch escaped ../project/made"); true'
    assert_exists /home/agent/work/project/made
    refute_exists /home/agent/work/other/escaped
    audit_has 'touch escaped'
}

@test "the settings go with the last keep-shell account, and an admin's own stay as they are" {
    at_teardown as_root rm -rf /etc/codex /etc/claude-code
    as_root install -D -m 644 /dev/stdin /etc/claude-code/managed-settings.json <<<'{"model": "opus"}'
    as_root install -D -m 644 /dev/stdin /etc/codex/hooks.json <<<'{"hooks": {}}'
    before=$(as_root find /etc/{claude-code,codex,github-copilot,profile.d} -type f -exec cksum {} + 2>&1 | sort)
    make_account second
    try_enroll --keep-shell agent
    assert_output_has "/etc/codex/hooks.json is not ours"
    enroll --keep-shell second
    as_root sbxctl unenroll agent
    assert_exists $CLAUDE_SETTINGS
    as_root sbxctl unenroll second
    assert_equal "$(as_root find /etc/{claude-code,codex,github-copilot,profile.d} -type f -exec cksum {} + 2>&1 | sort)" \
        "$before"
}

@test "the hook refuses an enrolled account's command that would run outside, and no other" {
    hook=/usr/libexec/sbxsh/harness-hook
    as_account agent $hook codex
    enroll --keep-shell agent
    daemon_start
    run as_account agent $hook codex
    assert_status 2
    assert_output_has "sbxctl wrap -- codex"
    as_account agent env --chdir work sbxctl wrap -- $hook codex
    A -c "$hook codex"
    assert_equal "$(as_account agent $hook copilot | jq -r .permissionDecision)" deny
    assert_equal "$(as_account agent sh -lc "$hook copilot")" ""
    assert_equal "$(sh -lc 'echo "$COPILOT_BASH_PATH"')" ""
}

@test "doctor names each harness whose commands run outside" {
    run_harness claude
    sleep 1
    enroll --keep-shell agent
    daemon_start
    as_account agent install -D /bin/true .local/bin/gemini
    run_harness aider
    run_harness codex
    run_harness goose SBXSH_WORKSPACE=/home/agent/work CLAUDE_CODE_SHELL_PREFIX=/usr/bin/sbxsh
    run as_root sbxctl doctor
    assert_finding warning "Claude Code (" "sbxctl wrap -- claude"
    assert_finding warning "Aider (" "sbxctl wrap -- aider"
    assert_finding warning "Gemini CLI is installed" "sbxctl wrap -- gemini"
    assert_finding ok "Codex ("
    assert_finding ok "Goose ("

    as_root rm $CLAUDE_SETTINGS
    run as_root sbxctl doctor
    assert_finding warning "plain claude would run its commands outside" "sbxctl enroll --keep-shell agent"
}

harness_files() {
    as_root find /etc/{claude-code,codex,github-copilot,profile.d} -printf '%p %m %l\n' \
        -type f -exec cksum {} \; 2>&1 | sort
}

@test "an admin's files under our names, links and empty folders outlast every enrolment" {
    at_teardown as_root rm -rf /etc/{codex,claude-code,github-copilot,profile.d/sbxsh.sh}
    printf '\xef\xbb\xbf// Ours.\r\n{"env": {"A": "1"}}' | as_root install -D -m 644 /dev/stdin $CLAUDE_SETTINGS
    as_root install -m 644 /dev/stdin /etc/profile.d/sbxsh.sh <<<'alias claude="sbxctl wrap -- claude"'
    as_root install -d -m 750 /etc/github-copilot/policy.d /etc/codex
    as_root ln -s /srv/hooks.json /etc/codex/hooks.json
    before=$(harness_files)
    enroll agent
    assert_equal "$(harness_files)" "$before"
    try_enroll --keep-shell agent
    assert_success
    assert_output_has "$CLAUDE_SETTINGS is not ours"
    assert_output_has "/etc/profile.d/sbxsh.sh is not ours"
    as_root sbxctl unenroll agent
    assert_equal "$(harness_files)" "$before"
}

@test "a file of ours follows a new release, and stays once an admin has edited it" {
    at_teardown as_root rm -rf /etc/claude-code
    enroll --keep-shell agent
    keep /usr/share/sbxsh/harnesses/codex.json
    as_root sed -i s/apply_patch/newer/ /usr/share/sbxsh/harnesses/codex.json
    as_root sed -i 's/"env": {/&"OURS": "1",/' $CLAUDE_SETTINGS
    enroll --keep-shell agent
    grep newer /etc/codex/hooks.json
    run as_root sbxctl unenroll agent
    assert_output_has "$CLAUDE_SETTINGS was edited"
    grep OURS $CLAUDE_SETTINGS
    refute_exists /etc/codex
}
