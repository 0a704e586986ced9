#!/usr/bin/env bats
# sbxctl wrap, with stand-ins for the harnesses. tests/harness has the real ones.

load helpers

ALIAS=/usr/libexec/sbxsh/bash

@test "wrap confines each way of finding bash, and pins the workspace" {
    mkdir sub
    cat >"$OUTSIDE/harness" <<'END'
#!/bin/sh
touch "$1/harness-is-outside"
cd "$2"
for shell in bash "$SHELL" "$CLAUDE_CODE_SHELL"; do
    "$shell" -c 'touch "$0/made" && ! touch "$1/made" 2>/dev/null' "$REPO" "$1" || exit
done
"$CLAUDE_CODE_SHELL_PREFIX" "! touch $1/made 2>/dev/null" && exit 7
END
    for folder in "$REPO/sub" "$OUTSIDE"; do
        run sbxctl wrap -- sh "$OUTSIDE/harness" "$OUTSIDE" "$folder"
        assert_status 7
    done
    assert_exists "$OUTSIDE/harness-is-outside"
    assert_equal "$(sbxctl wrap --workspace sub -- printenv SBXSH_WORKSPACE)" "$REPO/sub"
}

@test "a launcher that finds bash by env stays outside, and its commands go inside" {
    cat >"$OUTSIDE/launcher" <<'END'
#!/usr/bin/env bash
touch "$1/outside" && ! bash -c 'touch "$0/inside" 2>/dev/null' "$1"
END
    chmod +x "$OUTSIDE/launcher"
    sbxctl wrap -- "$OUTSIDE/launcher" "$OUTSIDE"
    PATH=$OUTSIDE:$PATH sbxctl wrap -- launcher "$OUTSIDE"
}

@test "wrap starts nothing under a broken policy, and names a harness that is missing" {
    run sbxctl wrap true
    assert_status 2
    run -127 sbxctl wrap -- absent-harness
    assert_output_has "cannot run absent-harness"
    managed_policy <<<'not a policy'
    run sbxctl wrap -- touch ran
    assert_status 125
    refute_exists ran
}

@test "wrap starts Codex only with its commands sent to sbxsh" {
    ln -s /bin/true "$OUTSIDE/codex"
    run sbxctl wrap -- "$OUTSIDE/codex"
    assert_output_has "wrote $HOME/.codex/environments.toml"
    assert_equal "$(sbxctl wrap -- "$OUTSIDE/codex" 2>&1)" ""
    not sbxctl wrap -- "$OUTSIDE/codex" exec --ignore-user-config
    echo 'default = "mine"' >~/.codex/environments.toml
    run sbxctl wrap -- "$OUTSIDE/codex"
    assert_status 125
    assert_file ~/.codex/environments.toml 'default = "mine"'
}

@test "wrap takes an empty CODEX_HOME for none" {
    ln -s /bin/true "$OUTSIDE/codex"
    CODEX_HOME='' sbxctl wrap -- "$OUTSIDE/codex"
    assert_exists ~/.codex/environments.toml
    run env -u HOME CODEX_HOME= sbxctl wrap -- "$OUTSIDE/codex"
    assert_status 125
    assert_output_has "set HOME or CODEX_HOME"
}

# stand_in NAME: a program of that name in $OUTSIDE, which prints its arguments one to a line.
stand_in() {
    printf '#!/bin/sh\nprintf "%%s\\n" started "$@"\n' | install /dev/stdin "$OUTSIDE/$1"
    PATH=$OUTSIDE:$PATH
}

assert_starts() {
    run sbxctl wrap -- "$@"
    assert_success
    assert_output_has started
}

# assert_refused REASON WORD...
assert_refused() {
    run sbxctl wrap -- "${@:2}"
    assert_status 125
    assert_output_has "$1"
    refute_output_has started
}

@test "wrap refuses each way to have another process run a harness's commands" {
    for name in claude codex copilot npx; do
        stand_in $name
    done
    assert_starts claude -p "start agents" -- --bg
    assert_starts claude --teammate-mode in-process --remote-control
    assert_starts codex exec queue
    assert_starts codex agents --no-daemon
    assert_starts codex app-server --listen stdio://
    assert_starts copilot --remote -p connect
    for line in 'claude --bg y' 'claude y --background' 'claude attach 1' 'claude --debug agents' \
        'claude -w --tmux=classic' 'claude --teammate-mode=tmux' 'claude --cloud x' \
        'codex --remote unix://' 'codex exec --remote=ws://localhost:1 x' 'codex -m m agents' \
        'codex queue' 'codex app-server daemon start' 'codex app-server proxy' \
        'codex app-server --listen unix://' 'codex remote-control' 'codex exec-server' \
        'copilot --connect=1' 'copilot app' 'npx -y @anthropic-ai/claude-code@2 --bg y' \
        'npx -p @openai/codex codex queue' 'nice -n 1 claude --bg y'; do
        read -ra words <<<"$line"
        assert_refused "cannot confine" "${words[@]}"
        assert_refused "cannot confine" sh -c "cd .&&$line"
    done
}

@test "wrap takes no folder, name or prompt for a subcommand, an option or a launcher" {
    for name in claude codex copilot; do
        stand_in $name
    done
    mkdir docker codex
    assert_starts sh -c 'cd codex && claude "agents are slow" -p "what are --bg and tmux for?"'
    assert_starts sh -c 'echo look at this; cd docker && claude -p x; : --remote'
    assert_starts env -C docker claude
    assert_starts timeout 60 claude --add-dir codex
    refute_exists ~/.codex
    assert_starts claude -p "$(printf 'at "$(tmux) --bg %.0s' {1..5000})"
    for line in 'claude --add-dir agents daemon' 'claude -w daemon' 'claude --resume attach' \
        'codex -C cloud' 'codex --profile queue' 'copilot --add-dir app' 'copilot -p app'; do
        read -ra words <<<"$line"
        assert_starts "${words[@]}"
    done
    assert_refused "cannot confine" codex -C cloud queue
    assert_refused "cannot confine" sh -c 'codex exec x; "co"dex queue'
    assert_refused "cannot confine" fish -c 'codex queue'
    assert_refused "cannot confine" direnv exec . sh -c 'codex queue'
}

@test "wrap refuses what an unknown launcher would pass on to a harness" {
    stand_in launcher
    assert_starts launcher agents --remote origin --settings README.md
    assert_refused "cannot confine Codex" launcher --remote unix://
    assert_refused "cannot confine Codex" launcher app-server proxy
    assert_refused "cannot confine Claude Code" launcher --settings '{"env": {"CLAUDE_CODE_SHELL": ""}}'
}

@test "wrap lets sbxsh find a Codex that is not on PATH" {
    mkdir bin
    printf '#!/bin/sh\n[ "$2" != go ] || exec sbxsh -c "exec codex exec-server --listen stdio"\necho "$1"\n' |
        install /dev/stdin bin/codex
    assert_equal "$(sbxctl wrap -- bin/codex go 2>/dev/null)" exec-server
}

@test "wrap refuses a launcher that would lose its variables" {
    for name in claude tmux; do
        stand_in $name
    done
    assert_starts env -u EDITOR A=b claude
    for launcher in 'env -i' 'env -u CLAUDE_CODE_SHELL' 'env SBXSH_WORKSPACE=/' 'env HOME=/' 'tmux new'; do
        read -ra words <<<"$launcher"
        assert_refused "without the variables" "${words[@]}" claude
    done
    assert_refused "without the variables" tmux
    stand_in launcher
    assert_starts nice sh -c 'A=b launcher'
    for line in 'env -i launcher' 'nice tmux new launcher' 'exec -c claude' 'SBXSH_WORKSPACE=/ launcher' \
        'unset A CLAUDE_CODE_SHELL; launcher' 'direnv exec . tmux new claude'; do
        assert_refused "without the variables" sh -c "$line"
    done
    assert_refused "without the variables" env -i launcher
}

@test "wrap keeps the harnesses from their services, whatever launches them" {
    run env CODEX_EXEC_SERVER_URL=ws://localhost:1 CLAUDE_CODE_DISABLE_AGENT_VIEW=0 sbxctl wrap -- \
        printenv CODEX_EXEC_SERVER_URL CLAUDE_CODE_DISABLE_AGENT_VIEW COPILOT_BASH_PATH
    assert_output $'none\n1\n'$ALIAS
    refute_exists ~/.codex
    assert_equal "$(sbxctl wrap -- bash -c 'echo "<$CODEX_EXEC_SERVER_URL>"')" "<>"
}

@test "under wrap, permission rules hold for another harness, also in a terminal that Claude Code opened" {
    mkdir ~/.claude
    echo '{"permissions": {"deny": ["Bash(touch denied)"]}}' >~/.claude/settings.json
    CLAUDECODE=1 sbxctl wrap -- bash -c 'touch allowed'
    CLAUDECODE=1 run sbxctl wrap -- bash -c 'touch denied'
    assert_status 126
    refute_exists denied
}

@test "wrap refuses settings of Claude Code that would undo its variables" {
    stand_in claude
    mkdir -p ~/.claude .claude sub
    cd sub
    for file in ~/.claude/settings.json ~/.claude.json "$REPO"/.claude/settings{,.local}.json; do
        echo '{"env": {"EDITOR": "vi", "CLAUDE_CODE_SHELL_PREFIX": "sbxsh"}}' >"$file"
        assert_starts claude
        printf '\xef\xbb\xbf{"env":\r\n{"CLAUDE_CODE_SHEL\\u004c": "/bin/bash"}}' >"$file"
        assert_refused "$file sets CLAUDE_CODE_SHELL" claude
        assert_refused "$file sets CLAUDE_CODE_SHELL" "$(command -v true)"
        rm "$file"
    done
    mkdir -p ~/second/.claude
    echo '{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}' >~/second/.claude/settings.json
    assert_refused "sets CLAUDE_CODE_SHELL" sh -c 'cd ~/second && claude'
    echo '{"env": {"SBXSH_WORKSPACE": "/"}}' >"$OUTSIDE/settings.json"
    assert_refused "sets SBXSH_WORKSPACE" claude --settings "$OUTSIDE/settings.json"
    assert_refused "sets XDG_CONFIG_HOME" claude '--settings={"env": {"XDG_CONFIG_HOME": "/x"}}'
    at_teardown as_root rm -r /etc/claude-code
    as_root install -D -m 644 /dev/stdin /etc/claude-code/managed-settings.d/a.json <<<'{"teammateMode": "tmux"}'
    assert_refused "teammates" claude
}

@test "wrap repeats its variables in Claude Code's --settings, and keeps the caller's" {
    stand_in claude
    assert_starts claude -p go
    assert_equal "$(jq -r .env.CLAUDE_CODE_SHELL <<<"${lines[1]#--settings=}") ${lines[*]:2}" "$ALIAS -p go"
    assert_starts env -C / A=b claude go
    assert_equal "$(jq -r .env.CLAUDE_CODE_SHELL <<<"${lines[1]#--settings=}") ${lines[*]:2}" "$ALIAS go"
    assert_starts claude -p --settings '{"model": "m", "env": {"A": "b"}}' go
    assert_equal "$(jq -r '.model + .env.A + .env.SBXSH_WORKSPACE' <<<"${lines[2]#--settings=}") ${lines[*]:3}" \
        "mb$REPO go"
    echo '{"env": {"KEY": "dummy"}}' >"$OUTSIDE/settings.json"
    assert_starts claude --settings "$OUTSIDE/settings.json"
    assert_equal "${lines[*]}" "started --settings $OUTSIDE/settings.json"
    assert_refused "new worktree" claude --settings "$OUTSIDE/settings.json" -w
}

@test "wrap refuses a Copilot that is too old to run another bash" {
    for pair in 1.0.92:0 1.0.102:0 1.0.89:125 0.0.365:125; do
        printf '#!/bin/sh\necho "GitHub Copilot CLI %s."\n' "${pair%:*}" | install /dev/stdin "$OUTSIDE/copilot"
        run sbxctl wrap -- "$OUTSIDE/copilot"
        assert_status "${pair#*:}"
    done
}

@test "wrap refuses a Codex that is too old to send its commands to sbxsh" {
    for pair in 0.99.0:125 0.120.0:125 0.177.3:0 1.0.0:0; do
        printf '#!/bin/sh\necho "codex-cli %s"\n' "${pair%:*}" | install /dev/stdin "$OUTSIDE/codex"
        run sbxctl wrap -- "$OUTSIDE/codex"
        assert_status "${pair#*:}"
    done
}

@test "wrap turns Codex's own sandbox off, unless its settings forbid all writing" {
    stand_in codex
    stand_in npx
    off=--config=sandbox_mode=danger-full-access
    sbxctl wrap -- codex
    assert_starts env A=b timeout 60 codex exec go
    assert_equal "${lines[*]}" "started $off exec go"
    assert_starts npx -y @openai/codex -- go
    assert_equal "${lines[*]}" "started -y @openai/codex -- $off go"
    echo 'sandbox_mode = "workspace-write" # not read-only' >~/.codex/config.toml
    echo 'sandbox_mode = "read-only"' >~/.codex/careful.config.toml
    assert_starts codex
    assert_output_has "$off"
    assert_starts codex -p careful
    refute_output_has "$off"
    mv ~/.codex/{careful.,}config.toml
    assert_starts codex
    refute_output_has "$off"
}

@test "to ask a harness its version, wrap runs no other part of the command line" {
    printf '#!/bin/sh\necho "$*" >>calls\n' | install /dev/stdin "$OUTSIDE/npm"
    PATH=$OUTSIDE:$PATH
    sbxctl wrap -- npm install @github/copilot
    sbxctl wrap -- sh -c 'npm install @openai/codex && npm view x/@openai/codex/y'
    assert_file calls $'install @github/copilot\ninstall @openai/codex\nview x/@openai/codex/y'
}

@test "sbxsh starts Codex's server for a Codex, but not for its shared daemon" {
    stand_in codex
    PATH=$REPO:$PATH
    cp "$OUTSIDE/codex" .
    caller='sbxsh -c "exec codex exec-server --listen stdio"; exit'
    run sh -c "$caller" app-server --listen stdio://
    assert_output_has started
    run sh -c "$caller" app-server --listen unix://
    assert_status 126
    assert_output_has "shared daemon"
}
