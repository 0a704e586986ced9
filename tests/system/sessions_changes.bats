#!/usr/bin/env bats
# A session outlasts a change of policy, --allow-host and an upgrade, and obeys each.

load helpers

setup() {
    common_setup
    mkdir -p ~/.config/sbxsh
}

policy() {
    echo "sandbox = { $1 };" >~/.config/sbxsh/policy.new
    mv ~/.config/sbxsh/policy.{new,conf}
}

listed() {
    sbxctl sessions --json | jq -r "$1"
}

start_work() {
    "${1:-sbxsh}" -c 'echo kept >/tmp/note; tmux new -d "python3 -m http.server -d /tmp 8000"'
    wait_for "${1:-sbxsh}" -c "$WORK_IS_THERE"
}

WORK_IS_THERE='tmux ls >/dev/null && pgrep -x python3 >/dev/null && curl -fsS localhost:8000/note'

@test "tmux, a server and /tmp are still there after a preset, a mask and a grant are added" {
    start_work
    id=$(listed .id)
    not S "touch $OUTSIDE/made"
    policy 'presets = [ "python" ]; filesystem = { allowWrite = [ "'"$OUTSIDE"'" ]; };
        network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
        credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; body = true; } ); };'
    export KEY=the-real-value
    assert_equal "$(S "$WORK_IS_THERE && touch $OUTSIDE/made")" kept
    assert_has "$(S 'curl -fsS --data-binary "$KEY" https://inj.test/upload')" \
        "$(printf %s "$KEY" | sha256sum | cut -c 1-64)"
    assert_equal "$(listed .id)" "$id"
}

@test "a session is stale while it has processes from before a change, unless that was of hosts" {
    keep_session
    policy 'network = { allowedDomains = [ "ok.test" ]; };'
    assert_equal "$(listed .stale)" false
    policy 'credentials = { scrub = [ "COLOUR" ]; };'
    assert_equal "$(listed .stale)" true
    S 'pkill -x sleep'
    is_current() { [[ $(listed .stale) == false ]]; }
    wait_for is_current
}

@test "what policy takes away reaches a running process with no further command" {
    echo hush | tee inner "$OUTSIDE/outer" >/dev/null
    policy 'network = { allowedDomains = [ "ok.test" ]; }; filesystem = { allowWrite = [ "'"$OUTSIDE"'" ]; };'
    S 'while sleep 0.05; do
        { cat inner "$0/outer"; touch "$0/made" && echo wrote; curl -fsS ok.test; echo round; } | xargs >next
        mv next seen; done &>/dev/null &' "$OUTSIDE"
    sees() { assert_file seen "$1"; }
    wait_for sees "hush hush wrote hello from ok.test round"
    policy 'filesystem = { denyRead = [ "'"$REPO"'/inner", "'"$OUTSIDE"'/outer" ]; };'
    wait_for sees round
}

@test "a process that holds a file open when it is denied is ended, and the next command is told" {
    echo hush >data
    keep_session
    S 'nohup tail -f data &>/dev/null &'
    wait_for pgrep -fx 'tail -f data'
    policy 'filesystem = { denyRead = [ "'"$REPO"'/data" ]; };'
    wait_for not pgrep -fx 'tail -f data'
    run S 'pgrep -x sleep'
    assert_success
    assert_output_has "$REPO/data"
}

@test "a broken policy stops new commands, and leaves running ones as they were" {
    keep_session
    policy 'network = '
    run S 'touch ran'
    assert_status 125
    refute_exists ran
    policy ''
    S 'pgrep -x sleep'
}

@test "a policy that hides the workspace itself ends the session, and says why" {
    background S 'touch ready; sleep 100' 2>"$OUTSIDE/said"
    wait_for test -e ready
    policy 'workspaces = [ "'"$OUTSIDE"'/absent" ];'
    wait_for gone "$PID"
    assert_has "$(<"$OUTSIDE/said")" "as its policy has changed"
}

@test "text rules that are added count for the next command of a running session" {
    keep_session
    # A builtin, which no rule on programs sees.
    S 'echo text >first'
    policy 'commands = { deny = [ "echo *" ]; };'
    run S 'echo text >second'
    assert_status 126
    refute_exists second
    S 'pgrep -x sleep'
}

@test "--allow-host joins the session, and its host is for its own command alone" {
    start_work
    fetch='curl -fsS http://ok.test/ && setsid -w curl -fsS --noproxy "*" http://ok.test/ &&
        curl -fsS https://ok.test/ >/dev/null && curl -fsS -x "$FTP_PROXY" http://ok.test/ >/dev/null'
    background sbxsh --allow-host OK.test -c "{ $WORK_IS_THERE && $fetch; } >next; mv next seen
        until [ -e go ]; do sleep 0.02; done"
    wait_for test -e seen
    assert_equal "$(xargs <seen)" "kept hello from ok.test hello from ok.test"
    run S 'curl -fsS http://ok.test/ || curl -fsS --noproxy "*" http://ok.test/ ||
        curl -fsS https://ok.test/ || curl -fsS -x "$FTP_PROXY" http://ok.test/'
    assert_ran_and_failed
    assert_output_has "blocked ok.test:80"
    touch go
    wait "$PID"
    not S 'curl -fsS http://ok.test/'
}

@test "a project inside the workspace keeps its denials while a command runs elsewhere" {
    policy 'workspaces = [ "'"$REPO"'" ];'
    mkdir -p app/.claude
    echo hush >app/key
    echo '{"permissions": {"deny": ["Read(./key)"]}}' >app/.claude/settings.json
    env --chdir app sbxsh -c '(until [ -e go ]; do sleep 0.02; done; cat key >seen; touch done) &>/dev/null &'
    S 'touch app/go'
    wait_for test -e app/done
    assert_file app/seen ""
}

install_copy() {
    mkdir -p "$OUTSIDE"/{bin,libexec}
    cp /usr/bin/sbxsh "$OUTSIDE/bin"
    cp -r /usr/libexec/sbxsh "$OUTSIDE/libexec"
    shell=$OUTSIDE/bin/sbxsh
}

upgrade() {
    cp /usr/bin/sbxsh "$shell.new"
    mv "$shell.new" "$shell"
}

@test "a denial that only the new release knows holds for new commands" {
    install_copy
    sed -i 's/filesystem\.denyRead/filesystem.denyReal/g' "$shell"
    echo hush >key
    policy 'filesystem = { denyRead = [ "'"$REPO"'/key" ]; };'
    "$shell" -c 'grep hush key && { nohup sleep 98765 &>/dev/null & }'
    upgrade
    run "$shell" -c 'echo ran; cat key'
    assert_output_has ran
    refute_output_has hush
    pgrep -fx 'sleep 98765'
}

@test "after an upgrade the work is still there, and the new release takes over once it is done" {
    install_copy
    start_work "$shell"
    id=$(listed .id)
    upgrade
    assert_equal "$("$shell" -c "$WORK_IS_THERE")" kept
    assert_equal "$(listed '"\(.id) \(.stale)"')" "$id true"
    "$shell" -c 'tmux kill-server'
    is_replaced() { "$shell" -c 'test -e /tmp/note' && [[ $(listed .stale) == false ]]; }
    wait_for is_replaced
    refute_has "$(listed .id)" "$id"
}

@test "a session keeps its network when an upgrade has replaced the proxy before its first use" {
    install_copy
    policy 'network = { allowedDomains = [ "ok.test" ]; };'
    "$shell" -c 'sleep 98765 &>/dev/null &'
    upgrade
    release=$(sbxsh --version | cut -d ' ' -f 2)
    sed -i "s/${release//./\\.}/${release//[0-9]/9}/g; s/sessions\.idleTimeout/sessions.laterOption/" \
        "$OUTSIDE/libexec/sbxsh/sbxproxy"
    assert_equal "$("$shell" -c 'curl -fsS ok.test && pgrep -cx sleep')" $'hello from ok.test\n1'
}

@test "a session that the new release's proxy does not understand makes way, with its /tmp" {
    install_copy
    policy 'network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
        credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };'
    KEY=the-first-value "$shell" -c 'echo kept >/tmp/note; sleep 98765 &>/dev/null &'
    sed -i 's/sbxsh policy [0-9]$/sbxsh policy x/' "$shell" "$OUTSIDE/libexec/sbxsh/sbxproxy"
    proxy=$(pgrep -nx sbxproxy)
    kill -KILL "$proxy"
    wait_for gone "$proxy"
    assert_equal "$(KEY=the-second-value "$shell" -c 'cat /tmp/note')" kept
}

# 0.1.0 gave places longer names, and its sessions describe themselves in the same way.
name_places_as_first_release() {
    for place in "/tmp/sbxsh-$UID"/*/tmp; do
        mv "${place%/tmp}" "${place%/tmp}01234567"
    done
}

@test "the /tmp of a session of 0.1.0 is carried over to its own workspace, and the user told once" {
    S 'echo here >/tmp/note; while sleep 0.05; do cp /tmp/{asked,answered}; done &>/dev/null &'
    id=$(listed .id)
    (cd "$OUTSIDE" && S 'echo there >/tmp/note; sleep 98765 &>/dev/null &')
    name_places_as_first_release
    mkdir third
    assert_equal "$(cd third && S 'ls /tmp' 2>&1)" ""
    run S 'cat /tmp/note; touch /tmp/asked'
    assert_output_has $'\nhere'
    assert_output_has "sbxctl kill $id"
    wait_for S 'test -e /tmp/answered'
    assert_equal "$(cd "$OUTSIDE" && S 'cat /tmp/note' 2>/dev/null)" there
    sbxctl kill "$id"
    end_sessions
    assert_equal "$(S 'cat /tmp/note' 2>&1)" here
}

@test "a /tmp that 0.1.0 left without a session goes to no workspace, and the user is told once where" {
    S 'echo kept >/tmp/note'
    end_sessions
    name_places_as_first_release
    run S 'test ! -e /tmp/note'
    assert_success
    assert_file "$(grep -o '/tmp/sbxsh-[^,]*' <<<"$output")/note" kept
    assert_equal "$(cd "$OUTSIDE" && S true 2>&1)" ""
}
