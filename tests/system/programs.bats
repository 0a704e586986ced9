#!/usr/bin/env bats
# Rules on commands hold for each program that starts inside, and programs and steps are on record.

# shellcheck disable=SC2016 # The sandbox's shell expands these.

load helpers
load approvals/flows

setup_file() {
    cc -O1 -pthread -o "$BATS_FILE_TMPDIR/starts" "$BATS_TEST_DIRNAME/programs/starts.c"
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/starts" "$BATS_TEST_DIRNAME/programs/harness.py" .
}

invoke() { sbxsh --settings "$SETTINGS" "$@"; }

admin() { "$@"; }

# usage: logged EVENT FILTER
logged() {
    sbxctl log --json --event "$1" | jq -rc "$2"
}

# Runs the text from a file, where no rule on a command's text sees it.
unseen() {
    echo "$1" >unseen.sh
    S '. ./unseen.sh'
}

@test "a denied program is refused by whatever route, and its own stderr is told why" {
    printf 'all:\n\t@mkdir ran\n' >Makefile
    printf '#!/bin/mkdir ran\n' >script
    chmod +x script
    ln -s /bin/mkdir alias
    for text in 'mkdir ran' 'x=mk; ${x}dir ran' 'make' 'echo ran | xargs mkdir' './alias ran' \
        '(exec -a other mkdir ran)' './script' './starts descriptor /bin/mkdir ran' \
        './starts thread /bin/mkdir ran' 'strace -o /dev/null mkdir ran' \
        '"$(ldd /bin/mkdir | grep -o "/.*/ld-[^ ]*")" /bin/mkdir ran' \
        'python3 -c "import os; os.execvp(\"mkdir\", [\"mkdir\", \"ran\"])"'; do
        sandbox '{}'
        unseen "$text" || true
        rmdir ran || fail "$text has not run"
        sandbox '{"commands": {"deny": ["mkdir ran *"]}}'
        run unseen "{ $text; } 2>errors"
        assert_failure
        refute_exists ran
        assert_has "$(<errors)" 'matches "mkdir ran *" in commands.deny (--settings'
    done
    run unseen 'mkdir ran; echo "status $?"; mkdir other'
    assert_output_has "status 126"
    assert_exists other
}

@test "rules look past git's global options and aliases, and past a script's interpreter" {
    sandbox '{"commands": {"deny": ["git tag *", "deploy prod"]}}'
    printf '#!/usr/bin/env python3\nopen("ran", "w")\n' >deploy
    chmod +x deploy
    for text in 'git -C . tag v1' 'git -c a.b=c --no-pager --git-dir .git tag v1' \
        'git -c alias.t=tag t v1' '"$(git --exec-path)/git-tag" v1' './deploy prod' 'python3 -u deploy prod'; do
        run unseen "$text"
        assert_output_has "in commands.deny"
    done
    run S 'touch ran; git -C . tag v1'
    assert_status 126
    refute_exists ran
    assert_equal "$(git tag)" ""
    unseen 'git -C . log --grep tag && ./deploy test'
    assert_exists ran
}

@test "a rule on a script holds whatever its interpreter, that one's options, or a link's name" {
    ln -s deploy link
    for way in '/usr/bin/awk -f:BEGIN { print "ran" }:./deploy' '/bin/sh:echo ran:./link' \
        '/usr/bin/env -S python3 -W ignore:print("ran"):./deploy' '/bin/sh:echo ran:sh link' \
        ':echo ran:bash -eo pipefail deploy' ':print("ran"):python3 -X utf8 deploy'; do
        IFS=: read -r interpreter code start <<<"$way"
        printf '#!%s\n%s\n' "$interpreter" "$code" >deploy
        chmod +x deploy
        sandbox '{"commands": {"deny": ["deploy prod"]}}'
        assert_equal "$(unseen "$start test")" ran
        run unseen "$start prod"
        assert_status 126
    done
    unseen 'python3 -u /dev/null deploy prod; echo deploy prod | grep -q -- deploy /dev/stdin'
}

@test "no half of a secret is logged where a long command is cut" {
    sandbox '{"commands": {"deny": ["mkdir *"]}}'
    export GH_TOKEN=firsthalf0123456789secondhalf
    text="mkdir $(printf %0180d 0) $GH_TOKEN"
    run S "$text"
    run unseen "$text"
    assert_has "$(logged refused .rule)" "mkdir 000"
    assert_has "$(logged exec .rule)" "mkdir 000"
    not grep -r firsthalf ~/.local/state/sbxsh/log
}

@test "a second thread cannot change a program's arguments after they were checked" {
    sandbox '{"commands": {"deny": ["mkdir -p evil"]}}'
    run S './starts race 60; for _ in {1..20}; do [ -e good ] || ./starts race 60; done'
    assert_output_has "in commands.deny"
    assert_exists good
    refute_exists evil
}

@test "a program waits for its approval, which counts once" {
    sandbox '{"commands": {"ask": ["mkdir *"]}}'
    echo 'mkdir "one 1"; mkdir two; echo "status $?"' >script
    start script
    asked
    assert_equal "$(request .command)" "\"mkdir 'one 1'\""
    refute_exists "one 1"
    sbxctl approve "$ID"
    asked 2
    sbxctl deny "$ID"
    finish
    assert_output_has "status 126"
    assert_exists "one 1"
    refute_exists two
    assert_equal "$(logged exec .verdict | xargs)" "approved refused"
}

@test "a yes to a command covers the programs that its text shows, and no others" {
    sandbox '{"commands": {"ask": ["mkdir *"]}}'
    echo 'mkdir hidden' >script
    start -c 'mkdir shown; sh script'
    asked
    sbxctl approve "$ID"
    asked 2
    assert_exists shown
    assert_equal "$(request .command)" '"mkdir hidden"'
    sbxctl deny "$ID"
    finish
    refute_exists hidden
}

@test "a signal ends a program that waits for an approval, and withdraws the request" {
    sandbox '{"commands": {"ask": ["mkdir *"]}}'
    for signal in TERM KILL; do
        rm -f go
        echo "mkdir ran & until [ -e go ]; do sleep 0.05; done; kill -$signal \$!; wait \$!" >script
        start script
        asked
        touch go
        finish
        assert_status $((128 + $(kill -l $signal)))
        wait_for eval '[[ ! $(sbxctl pending --json) ]]'
        refute_exists ran
    done
}

@test "exec's own errors, tracers and stopped jobs are as in bash" {
    sandbox '{"commands": {"deny": ["absent *"]}}'
    printf 'echo plain\n' >no-line
    printf '#!/absent\n' >no-interpreter
    chmod +x no-line no-interpreter
    cat >script <<'END'
set -m
for each in ./absent ./README.md ./no-line ./no-interpreter /usr; do $each; echo $?; done
/bin/true "$(printf %200000s)"; echo $?
strace -f -qq -e trace=execve -e signal=none sh -c 'x=$(echo absent); env "$x"; /bin/true' 2>&1 | grep -c '= 0$'
grep TracerPid /proc/self/status
sh -c 'kill -STOP $$; exec echo resumed' & wait $! 2>/dev/null; echo $?; kill -CONT $!; sleep 0.2
END
    assert_equal "$(invoke script 2>&1 | grep -v '^\[')" "$(bash script 2>&1 | grep -v '^\[')"
    refute_has "$(logged exec .argv[0])" absent
}

@test "each step of a harness inside has its own id, programs and changes" {
    printf 'all:\n\t@true; touch built\n' >Makefile
    S './harness.py "mkdir sub; echo >sub/f; echo >/tmp/f" "mv sub/f g && make"'
    local call one two
    call=$(logged command .step)
    one=$(logged step 'select(.text | startswith("mkdir")).step')
    two=$(logged step 'select(.text | startswith("mv")).step')
    assert_equal "$(logged step 'select(.parent).parent' | xargs)" "$call $call"
    assert_equal "$(logged change '[.step, .action, .path, .to // empty] | join(" ")')" \
        "$one create $PWD/sub
$one create $PWD/sub/f
$two rename $PWD/sub/f $PWD/g
$two create $PWD/built"
    assert_equal "$(logged exec 'select(.argv[0] == "mv") | [.step, .program, .argv, .directory, .verdict]')" \
        "[\"$two\",\"$(realpath /bin/mv)\",[\"mv\",\"sub/f\",\"g\"],\"$PWD\",\"allowed\"]"
    run S 'sh -c "echo \$\$ \$PPID"; true'
    assert_equal "$(logged exec '"\(.pid) \(.ppid)"' | tail -1)" "$output"
}

@test "a harness's step is judged whole by its text, and gets its own notes and approvals" {
    sandbox '{"commands": {"deny": ["git push *"], "ask": ["mkdir *"]}}'
    printf '%s\n' "./harness.py 'touch ran; git push' 'touch $OUTSIDE/f' 'mkdir asked' 'echo fine'" >script
    start script
    wait_for eval '[[ $(sbxctl pending --json) ]]'
    sbxctl approve "$(sbxctl pending --json | jq -r .id)"
    finish
    assert_output_has 'step 1, status 126: sbxsh: the command is refused, and none of it has run: "git push"'
    assert_has "$(grep '^step 2' <<<"$output")" "sbxsh: blocked"
    assert_has "$(grep '^step 3, status 0' <<<"$output")" "sbxctl approve"
    assert_equal "$(grep -vc '^step' <<<"$output")" 0
    assert_output_has "step 4, status 0: fine"
    refute_exists ran
    assert_exists asked
}

@test "a refused connection is told to its step, and logged with its program" {
    echo "./harness.py 'curl -s -o /dev/null http://no.test/'" >script
    run S '. ./script'
    assert_has "$(grep '^step 1' <<<"$output")" "sbxsh: blocked"
    assert_equal "$(logged connection '[.step, .program] | join(" ")')" "$(logged step 'select(.parent).step') /usr/bin/curl"
}

@test "a name that a call's own shell is refused is logged in that call, while another one runs" {
    background S 'touch waiting; until [ -e done ]; do sleep 0.05; done' 2>"$OUTSIDE/other"
    wait_for test -e waiting
    text=': >/dev/tcp/one.test/80; (: >/dev/tcp/two.test/80); touch done'
    run S "$text"
    assert_output_has "blocked two.test"
    wait "$PID"
    assert_equal "$(logged connection '"\(.host) \(.step)"' | sort -u)" \
        "$(logged command "select(.text == \"$text\") | \"one.test \(.step)\", \"two.test \(.step)\"")"
    assert_equal "$(<"$OUTSIDE/other")" ""
}

@test "a harness's own rules hold for a step's text, and not for its wrapper or its programs" {
    mkdir .claude
    echo '{"permissions": {"deny": ["Bash(mkdir:*)", "Bash(eval *)"]}}' >.claude/settings.json
    echo 'mkdir by-script' >inner
    cat >script <<'END'
export CLAUDECODE=1
./harness.py "eval 'sh inner' && pwd -P >| /tmp/cwd" "eval 'mkdir by-text' && pwd -P >| /tmp/cwd"
END
    run sbxsh script
    assert_exists by-script
    refute_exists by-text
    assert_output_has .claude/settings.json
    assert_equal "$(logged step 'select(.parent).text')" $'sh inner\nmkdir by-text'
}

@test "each line at a prompt is a step, with the text that was typed" {
    terminal_start PS1='ready> ' sbxsh --norc
    terminal_wait "ready>"
    lines=('touch a; touch $(echo b); echo $((1 + 1))0' 'echo >c; echo $((1 + 2))0' '(echo >d); exit')
    terminal_type "${lines[0]}"
    terminal_wait 20
    terminal_type "${lines[1]}"
    terminal_wait 30
    terminal_type 'for name in e; do touch $name'
    terminal_type 'done; echo $((2 + 2))0'
    terminal_wait 40
    terminal_type "${lines[2]}"
    wait_for eval '[[ $(logged command .exit) ]]'
    assert_equal "$(logged step 'select(.parent).text')" "$(printf '%s\n' "${lines[@]::2}" 'touch e' "${lines[2]}")"
    assert_equal "$(logged change 'select(.path | test("/[a-e]$")) | select(.action == "create").step' | uniq -c | awk '{print $1}' | xargs)" "2 1 1 1"
}

@test "a line at the prompt of another shell goes by its first program" {
    terminal_start PS1='ready> ' sbxsh -c 'PS1="ready> " dash'
    terminal_wait "ready>"
    terminal_type 'touch a; touch b; exit'
    wait_for eval '[[ $(logged command .exit) ]]'
    assert_equal "$(logged step 'select(.parent).text')" 'touch a'
}

@test "a process that a step leaves behind stays in that step" {
    cat >daemon <<'END'
import os, time
parent = os.getpid()
if os.fork() == 0:
    os.setsid()
    while os.getppid() == parent:
        time.sleep(0.01)
    os.execlp("touch", "touch", "late")
END
    S './harness.py "python3 daemon" ": second"'
    wait_for eval '[[ $(logged change .path) == */late* ]]'
    assert_equal "$(logged exec 'select(.argv[0] == "touch").step')" "$(logged step 'select(.text == "python3 daemon").step')"
    assert_equal "$(logged change 'select(.action == "create").step')" "$(logged step 'select(.text == "python3 daemon").step')"
}

@test "Ctrl-Z stops a program that waits for an approval, which still decides whether it runs" {
    sandbox '{"commands": {"ask": ["mkdir *"]}}'
    terminal_start PS1='ready> ' sbxsh --settings "$SETTINGS" --norc
    terminal_wait "ready>"
    for answer in deny approve; do
        terminal_type "mkdir $answer"
        wait_for eval '[[ $(sbxctl pending --json) ]]'
        terminal send-keys C-z
        terminal_wait "Stopped                 mkdir $answer"
        terminal_type 'fg; echo "status $?"'
        wait_for eval '(($(terminal_screen | grep -cx "mkdir $answer")))'
        refute_exists "$answer"
        sbxctl "$answer" "$(sbxctl pending --json | jq -r .id)"
        terminal_wait "status $([[ $answer == deny ]] && echo 126 || echo 0)"
    done
    refute_exists deny
    assert_exists approve
}

@test "the note on a host goes to the step that was refused, and to no other" {
    S './harness.py "touch begun; until [ -e done ]; do sleep 0.05; done" >other &
        until [ -e begun ]; do sleep 0.05; done
        ./harness.py "curl -s -o /dev/null http://no.test/; touch done" >own; wait'
    assert_has "$(<own)" "sbxsh: blocked no.test"
    assert_file other "step 1, status 0:"
}

@test "programs and changes are logged in the order in which they happened" {
    long=$(printf %0250d 0)
    S ": >first; sleep 0.05; : >a; /bin/true 1; : >$long; : >b; /bin/true 2; : >c"
    assert_equal "$(logged exec,change '.argv[1] // .path' | xargs -n 1 basename | xargs)" "first 0.05 a 1 $long b 2 c"
}

@test "a flood of programs and changes loses none, and a large tree's are folded" {
    SECONDS=0
    S 'mkdir -p big/tree; for i in {1..3000}; do : >big/tree/$i; done; for i in {1..200}; do /bin/true; done'
    assert_equal "$(logged change '.count // 1' | jq -s add)" 3002
    # After the burst, 50 more are listed each second.
    (($(logged change 'select(.tree | not) | .path' | wc -l) <= 500 + 50 * (SECONDS + 2)))
    assert_equal "$(logged exec 'select(.argv == ["/bin/true"]) | .count // 1' | jq -s add)" 200
}
