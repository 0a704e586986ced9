#!/usr/bin/env bats
# Notes on what was blocked, ignoreViolations, and sbxctl learn.

# shellcheck disable=SC2016,SC2088,SC2154 # The sandbox's shell expands these; `run` sets stderr.

load helpers

setup() {
    common_setup
    mkdir -p "$HOME/.ssh" "$HOME/out" "$HOME/notes"
    echo key >"$HOME/.ssh/id"
    echo note >"$HOME/notes/a"
    echo old >"$HOME/log"
    sandbox '{"filesystem": {"denyRead": ["~/notes", ".env"]}}'
    SNIPPET=$OUTSIDE/learnt.conf
}

# usage: notes COMMAND; prints what sbxsh said. A host's note may land within a line of the command's.
notes() {
    { S "$1" || true; } 2>&1 >/dev/null | grep -ao 'sbxsh: .*' || true
}

# The same where stderr is a file.
notes_in_file() {
    S "$1" 2>>"$OUTSIDE/errors" >/dev/null || true
    tail -n 1 "$OUTSIDE/errors" | grep -a '^sbxsh:' || true
}

learnt() {
    sbxsh --settings "$SETTINGS" --settings "$SNIPPET" -c "$1"
}

@test "a failure on a blocked file earns one note on stderr, with the path, rule and remedy" {
    run --separate-stderr S 'echo out; echo x >~/out/f'
    assert_status 1
    assert_output out
    assert_equal "${stderr##*$'\n'}" "sbxsh: blocked writing $HOME/out/f: it is outside the workspace, \
$REPO, and not in filesystem.allowWrite; add \"$HOME/out\" to filesystem.allowWrite"
    assert_has "$(notes 'cat ~/notes/a')" "add \"$HOME/notes/a\" to filesystem.allowRead"
    assert_has "$(notes 'cat ~/.ssh/id')" "(credentials.defaults); retrying will not help"
    assert_has "$(notes 'echo x >>.mcp.json')" "writing $REPO/.mcp.json: it is protected"
    for text in 'cd ~/out && timeout 5 touch f' 'cp README.md ~/out' 'mkdir -p "$HOME/out/a/b"' \
        'rm ../log' "eval 'echo x | tee ~/log'" "python3 -c 'open(\"$HOME/log\", \"w\")'"; do
        assert_has "$(notes "$text")" "sbxsh: blocked writing $HOME/"
    done
}

@test "no note appears for a success, or for a failure that the sandbox did not cause" {
    echo secret >.env
    for text in 'grep .env README.md' 'git log -1 .env absent' \
        'touch ~/out/f 2>/dev/null; true' false 'cat absent' 'cat ~/absent' 'cat ~/.aws/credentials' \
        'echo ~/.ssh/id; false' 'false && touch ~/out/f' 'grep absent ~/log' 'cp absent ~/out' \
        'touch ~/absent/f' 'rm ~/absent' 'mkdir ~/out' 'cat /etc/shadow' 'cd absent && touch ~/f' \
        'if false; then touch ~/f; fi; false' 'test -e absent || exit 1; touch ~/f' \
        'ls /tmp /dev / >/dev/null 2>/dev/stderr; false' 'cat /tmp/absent' 'touch /proc/x'; do
        assert_equal "$text: $(notes "$text")$(notes_in_file "$text")" "$text: "
    done
}

@test "a note does not claim a read where the command only names a hidden file" {
    assert_has "$(notes 'cat ~/notes/a')" "sbxsh: blocked reading $HOME/notes/a"
    for text in 'grep -A 3 ~/notes/a README.md' 'perl -e exit\ 1 ~/notes/a' 'git config ~/notes/a'; do
        assert_has "$(notes "$text")" "sbxsh: the command names $HOME/notes/a, and is blocked from reading it"
    done
}

@test "a script and a line at a prompt are told the exact path and rule" {
    printf '%s\n' 'for name in out/f repo/.mcp.json; do echo x >~/$name; done' 'echo done' >job
    run sbxsh job
    assert_success
    assert_output_has "sbxsh: blocked writing $HOME/out/f: it is outside the workspace"
    assert_output_has "sbxsh: blocked writing $REPO/.mcp.json: it is protected, as an agent"
    echo "open('$HOME/out/' + 'made', 'w')" >job.py
    assert_has "$(notes 'python3 job.py')" "blocked writing $HOME/out/made"
    terminal_start sbxsh
    terminal_type 'python3 job.py'
    terminal_wait "blocked writing"
}

@test "a program that does without a refused write earns no note" {
    printf '%s\n' "try: open('$HOME/out/f', 'w')" 'except OSError: pass' >job.py
    assert_equal "$(notes 'python3 job.py')" ""
}

@test "a file in the host's /tmp earns a note, unless the sandbox has its own of that name" {
    file=$(mktemp)
    at_teardown rm "$file"
    assert_has "$(notes "cat $file")" "the sandbox has a /tmp of its own"
    assert_equal "$(notes "echo >$file; grep absent $file")" ""
}

@test "a note tells nothing of what a hidden folder holds" {
    for folder in .ssh/id notes/a; do
        present=$(notes "cp ~/$folder ~/out")
        assert_has "$present" "blocked reading"
        assert_equal "$(notes "cp ~/$folder-x ~/out")" "${present//$folder/$folder-x}"
    done
}

@test "where stderr is a file, what a script could not read is named too, and stays that file" {
    echo "open('$HOME/notes/a')" >job.py
    assert_has "$(notes_in_file 'python3 job.py')" "blocked reading $HOME/notes/a"
    assert_equal "$(notes_in_file 'echo other >&2; false')" ""
    S 'test -f /dev/stderr' 2>"$OUTSIDE/errors"
}

@test "ignoreViolations silences notes on files and hosts, which stay blocked" {
    text='curl -s http://no.test/; touch ~/out/f ~/log'
    assert_equal "$(notes "$text" | wc -l)" 3
    sandbox '{"ignoreViolations": {"*": ["/out/"], "curl -s": ["no.test"], "wget": ["/log"]}}'
    assert_equal "$(notes "$text" | cut -d: -f2)" " blocked writing $HOME/log"
    refute_exists "$HOME/out/f"
    assert_heard_nothing no.test
}

@test "what learn makes of recorded refusals lets the commands work, and no more" {
    texts=('touch ~/out/f' 'mkdir ~/out/d' 'echo x >>~/log' 'cat ~/notes/a' 'curl -fs http://ok.test/')
    echo secret >.env
    for text in "${texts[@]}" 'cat ~/.ssh/id' 'cat .env' 'touch ~/.bashrc' 'touch .git/hooks/x'; do
        not S "$text"
    done
    sbxctl learn >"$SNIPPET"
    assert_equal "$(grep -o '".*"' "$SNIPPET" | xargs)" "~/out ~/log ~/notes/a ok.test:80"
    for text in "${texts[@]}"; do
        learnt "$text"
    done
    assert_equal "$(sbxctl learn --settings "$SETTINGS" --settings "$SNIPPET" 2>/dev/null)" \
        "# There is nothing to propose."
}

@test "the record of refusals is bounded, and no command can write it" {
    record=$HOME/.cache/sbxsh/refusals.jsonl
    not S 'touch ~/out/f'
    run sbxsh --add-dir "$HOME/.cache" -c "echo {} >>$record || mv ~/.cache/sbxsh ~/.cache/x"
    assert_ran_and_failed
    yes '{"event": "file", "path": "/x", "grant": "/"}' | head -c 70000 >>"$record"
    not S 'touch ~/log'
    assert_equal "$(wc -l <"$record")" 1
    assert_equal "$(sbxctl learn | grep -o '".*"' | xargs)" "~/out ~/log"
}

@test "a traced run stays confined, and what learn makes of it lets the command work" {
    mkdir "$HOME/"'odd "[x]\ *'
    cat >job <<'EOF'
failed=0
cd ~/out && python3 -c 'open("f", "w")' || failed=1
cd ~/odd* && touch f || failed=1
cat ~/notes/a || failed=1
curl -fs https://ok.test/ || failed=1
cat ~/.ssh/id ~/notes/absent; touch ~/.ssh/x ~/.bashrc ~/.aws /etc/x
exit $failed
EOF
    sbxctl learn --settings "$SETTINGS" -- sh job >"$SNIPPET"
    refute_exists "$HOME/out/f"
    assert_heard_nothing ok.test
    assert_equal "$(grep -c '"' "$SNIPPET")" 4
    learnt 'sh job'
    assert_exists "$HOME/out/f"
}

@test "learn proposes a new folder and never the home, and obeys text rules" {
    mkdir "$HOME/.config"
    run sbxctl learn -- mkdir -p "$HOME/.config/tool/x"
    assert_output_has '"~/.config/tool"  # make this first'
    run S 'sbxctl learn -- "touch ~/out/f"'
    assert_output_has '"~/out"'
    sandbox '{"commands": {"deny": ["touch *"]}, "excludedCommands": ["*"]}'
    run sbxctl learn --settings "$SETTINGS" -- touch ran
    assert_status 126
    sbxctl learn --settings "$SETTINGS" -- mkdir "$OUTSIDE/d"
    run sbxctl learn --trace -c "mkdir $OUTSIDE/d"
    assert_status 126
    refute_exists "$OUTSIDE/d"
}

@test "learn proposes no address at which a platform hands out credentials" {
    mkdir -p "$HOME/.cache/sbxsh"
    for host in 169.254.169.254 fd00:ec2::254 localhost; do
        jq -nc --arg host "$host" '{event: "connection", $host, port: 80, rule: "not in network.allowedDomains"}'
    done >"$HOME/.cache/sbxsh/refusals.jsonl"
    assert_equal "$(sbxctl learn | grep -o '".*"')" '"localhost:80"'
}
