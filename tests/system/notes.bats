#!/usr/bin/env bats
# A failure that the sandbox has no part in earns no note.

load helpers
load managed/helpers

setup_file() { managed_host; }
setup() { managed_setup; }

@test "a command over ssh fails in silence, unless it is refused something" {
    run H 'cd work && false'
    assert_status 1
    assert_output ""
    run H 'touch /run/lock/made'
    assert_output_has "blocked writing /run/lock/made: it is outside the workspace"
}

@test "a grant with no effect is named only after a failure that has to do with it" {
    install -D /dev/stdin ~/.claude/settings.json <<<'{"permissions": {"allow": ["Edit(~/absent/below/**)"]},
        "sandbox": {"devices": ["/dev/absent*"], "filesystem": {"allowWrite": ["/sys"], "allowRead": ["/tmp"]}}}'
    run S false
    assert_output ""
    run S 'touch ~/other'
    assert_output_has "blocked writing"
    refute_output_has absent
    run S 'mkdir ~/absent'
    assert_output_has "grants nothing until $HOME/absent/below exists"
    run S 'cat /dev/absent0'
    assert_output_has "matches no device"
    assert_equal "$(sbxctl check 2>&1 | grep -c ^warning)" 4
}

@test "a folder that is too wide for a workspace is named only when a write there is refused" {
    cd "$HOME"
    run S false
    assert_output ""
    run S 'touch new'
    assert_output_has "too wide to be a writable workspace"
}

@test "in a login account's workspace no name is protected, and its real home is out of reach" {
    run H 'cd work && git init -q app && cd app && mkdir .vscode && echo {} >.mcp.json &&
        git config core.pager less && touch .git/hooks/pre-commit ../.mcp.json && cd .. && rm -r app .mcp.json'
    assert_success
    assert_output ""
    H 'mkdir -p .ssh && touch .ssh/rc'
    refute_exists /home/agent/.ssh/rc
}

@test "a note follows the program's own error, and never splits that line" {
    run S 'python3 -c "
import os, sys, time
try: open(\".git/hooks/x\", \"w\")
except OSError: os.write(2, b\"cannot write\"); time.sleep(0.02); sys.exit(\": read-only\")"'
    assert_equal "${lines[0]}" "cannot write: read-only"
    assert_has "${lines[1]}" "sbxsh: blocked writing $REPO/.git/hooks/x"
}
