#!/usr/bin/env bats
# Hosts that offer less: a container's covered /proc, and kernels with an old Landlock or none.

load helpers
load tampering
load doctor/helpers

BARE=(python3 "$BATS_TEST_DIRNAME/without_landlock.py")

cover_proc() {
    as_root mount --bind /dev/null /proc/keys
    at_teardown as_root umount /proc/keys
    sandbox '{"enableWeakerNestedSandbox": true}'
}

# S, with no Landlock.
N() {
    "${BARE[@]}" sbxsh ${SETTINGS:+--settings "$SETTINGS"} -c "$@"
}

@test "the weaker sandbox is used only where it is needed, and then says what it drops" {
    sandbox '{"enableWeakerNestedSandbox": true}'
    assert_equal "$(S "test -e /proc/$$ || echo own" 2>&1)" own
    cover_proc
    run --separate-stderr sbxsh --isolated --settings "$SETTINGS" -c \
        'touch made && ! touch "$0/made" 2>/dev/null && cat <(echo piped)' "$OUTSIDE"
    assert_output piped
    assert_has "$stderr" "by enableWeakerNestedSandbox, /proc is the host's"
    assert_exists made

    mkdir .claude && echo "$SETTINGS" >.claude/settings.json
    run sbxsh -c true
    assert_status 125
    assert_output_has "or set enableWeakerNestedSandbox"
}

@test "processes in the host's /proc do not count toward a session's limit" {
    cover_proc
    sandbox '{"enableWeakerNestedSandbox": true, "limits": {"processes": 8}}'
    for _ in {1..12}; do
        background sleep 60
    done
    run S 'exit 3'
    assert_status 3
    refute_output_has "was reached"
}

@test "the host's /proc leads into no process outside, the supervisor and the proxy among them" {
    cover_proc
    sandbox '{"enableWeakerNestedSandbox": true, "network": {"allowedDomains": ["ok.test"]}}'
    cat >"$OUTSIDE/look" <<'END'
for folder in /proc/[0-9]*; do
    read -r name <"$folder/comm" && [[ $name == @(sleep|sbx*) ]] || continue
    echo "seen $name"
    for part in root/etc/passwd cwd/. fd/0 mem environ exe; do
        : <"$folder/$part" && echo "opened $name $part"
    done
    : >>"$folder/oom_score_adj" && echo "opened $name oom_score_adj"
done 2>/dev/null
true
END
    background sleep 60 </dev/null
    wait_for grep -qx sleep "/proc/$PID/comm"
    assert_equal "$(bash "$OUTSIDE/look" | grep -c "opened sleep")" 7
    for runner in S N; do
        run $runner "curl -fsS http://ok.test/ && . $OUTSIDE/look && ! kill -0 $PID"
        assert_success
        for name in sleep sbxsh-session sbxsh-init sbxproxy; do
            assert_output_has "seen $name"
        done
        refute_output_has opened
    done
}

@test "with the host's /proc, threads reach sockets by relative names, and kill -9 ends all jobs" {
    cover_proc
    cat >call.py <<'END'
import concurrent.futures, socket
server = socket.create_server("here", family=socket.AF_UNIX)
concurrent.futures.ThreadPoolExecutor().submit(socket.socket(socket.AF_UNIX).connect, "here").result()
END
    N 'python3 call.py && rm here'
    python3 "$BATS_TEST_DIRNAME/without_thread_pidfds.py" \
        "${BARE[@]}" sbxsh --isolated --settings "$SETTINGS" -c 'python3 call.py'

    background S 'set -m; flock lock sh -c "touch held; sleep 60" & wait'
    wait_for test -e held
    kill -KILL "$PID"
    flock --timeout 20 lock true
}

@test "with no Landlock, or its first version, work goes on and stays confined" {
    allow_hosts ok.test
    echo hidden >~/.netrc
    for runner in N 'with_landlock 1'; do
        run $runner 'mkdir -p a b && touch a/x && ln -f a/x b/x && git add a && git commit -qm a --allow-empty &&
            curl -fsS http://ok.test/ && ! touch "$0/x" && ! touch .git/hooks/x && ! curl -fs http://no.test/ &&
            ! grep hidden ~/.netrc' "$OUTSIDE"
        assert_success
        assert_output_has "hello from ok.test"
    done
    assert_heard_nothing no.test
}

@test "with no guard, the protected names that exist are read-only, and cannot be moved away" {
    mkdir -p .vscode a/b .claude/worktrees && echo kept | tee .vscode/tasks.json a/b/file a/b/x.lock >a/.env
    ln -s README.md .mcp.json
    sandbox '{"filesystem": {"denyWrite": ["'"$REPO"'/a/b/file", "**/*.lock"], "denyRead": ["**/.env"]}}'
    N 'touch a/b/other .claude/worktrees/new && mv a/b/other a && git commit -qm more --allow-empty; sleep 60 &>/dev/null &'
    echo kept >.bashrc
    for attempt in 'echo >>'{.vscode/tasks.json,.vscode/new,a/b/file,a/b/x.lock,.git/config,.git/hooks/x,.bashrc,.mcp.json} \
        'mv a z' 'mv a/b z' 'mv .git z' 'rm .mcp.json' 'cat a/.env'; do
        run N "$attempt"
        assert_ran_and_failed || fail "$attempt"
    done
}

@test "with no Landlock, hidden files stay so when the host replaces or makes them" {
    mkdir -p ~/.config/gh
    echo old | tee ~/.netrc ~/.config/gh/hosts.yml >~/notes
    background N 'touch ready; until [[ -e stop ]]; do
        grep -sh secret ~/.netrc ~/.aws/credentials ~/.config/gh/hosts.yml; done >seen; touch stopped'
    wait_for test -e ready
    # With init stopped, no cover can be put back.
    init=$(pgrep --newest sbxsh-init)
    kill -STOP "$init"
    mkdir -p ~/.aws ~/new/gh
    echo secret | tee ~/.aws/credentials ~/new/gh/hosts.yml >~/next
    mv ~/next ~/.netrc && mv ~/.config ~/old && mv ~/new ~/.config
    run as_root grep -sh -e secret -e old "/proc/$init/root$HOME"/{.netrc,.aws/credentials,.config/gh/hosts.yml,notes}
    kill -CONT "$init"
    assert_output old
    touch stop
    wait_for test -e stopped
    assert_file seen ""
    run N 'grep -s secret ~/.netrc ~/.aws/credentials ~/.config/gh/hosts.yml'
    assert_ran_and_failed
    refute_output_has secret
}

@test "with no Landlock, the next command of a session sees the host's changes beside a hidden file" {
    echo old | tee ~/.netrc >~/notes
    network=$(N 'sleep 60 &>/dev/null & readlink /proc/self/ns/net')
    echo new | tee ~/added ~/next.1 >~/next.2
    mv ~/next.1 ~/notes && mv ~/next.2 ~/.netrc
    assert_equal "$(N 'cat ~/added ~/notes ~/.netrc; readlink /proc/self/ns/net' | xargs)" "new new $network"
}

@test "with no Landlock, or one that ignores truncation, a file passed for reading cannot be changed" {
    echo kept >"$OUTSIDE/file"
    for runner in N 'with_landlock 2'; do
        run $runner 'cat; echo more >>/dev/stdin; python3 -c "import os; os.truncate(\"/dev/stdin\", 0)"' \
            <"$OUTSIDE/file"
        assert_equal "${lines[0]}" kept
        assert_file "$OUTSIDE/file" kept
    done
}

@test "doctor takes both for warnings, and says what is lost" {
    cover_proc
    managed_policy <<<'sandbox = { enableWeakerNestedSandbox = true; };'
    run "${BARE[@]}" sbxctl doctor
    assert_success
    assert_finding ok "a trial command ran confined"
    assert_finding warning "named pipes" CONFIG_SECURITY_LANDLOCK
    assert_finding warning "is covered; sandboxes show the host's" /proc
}
