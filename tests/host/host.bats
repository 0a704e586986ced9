#!/usr/bin/env bats
# The throw-away host and the helpers themselves: a test of a refusal means little if they are broken.

load ../system/helpers
load ../system/managed/helpers

@test "tests run unprivileged, in a clean repository outside /tmp" {
    assert_equal "$(id -un)" "$TEST_USER"
    assert_has "$(grep CapEff /proc/self/status)" 0000000000000000
    [[ $PWD == /home/* ]]
    assert_equal "$(git status --porcelain)$(git rev-list --count HEAD)" 1
}

@test "as_root can write /etc, but not the folders that are the real machine's" {
    managed_policy policy.d/a.conf <<<"sandbox = {};"
    assert_equal "$(stat -c '%U %a' /etc/sbxsh/policy.d/a.conf)" "root 644"
    assert_file /etc/sbxsh/policy.d/a.conf "sandbox = {};"
    as_root test -w /etc
    not as_root test -w /
}

@test "pid 1 reaps orphans" {
    orphan=$(sh -c 'sleep 0.1 >/dev/null & echo $!')
    wait_for test ! -e "/proc/$orphan"
}

@test "no signal starts out ignored, in the foreground or the background" {
    bash -c "trap -p" >found
    background bash -c "trap -p" >>found
    wait "$PID"
    assert_file found ""
}

@test "the host has no default route" {
    assert_equal "$(ip -4 route show default)$(ip -6 route show default)" ""
}

@test "each server answers over HTTP and HTTPS, and only it hears the request" {
    for name in ok.test sub.ok.test inj.test v6.test dual.test; do
        assert_equal "$(curl -sS "http://$name/")" "hello from $name"
        assert_equal "$(curl -sS "https://$name/")" "hello from $name"
        assert_heard "$name" ":443 GET / host=$name"
        assert_looked_up "$name"
    done
    assert_heard_nothing no.test
    refute_looked_up no.test
}

@test "a connection that sends nothing is heard too" {
    : <"/dev/tcp/no.test/443"
    not assert_heard_nothing no.test
    not refute_looked_up no.test
    forget_logs
    assert_heard_nothing no.test
}

@test "some names resolve to the host itself, and unknown ones to nothing" {
    assert_has "$(getent hosts loopback.test)" 127.0.0.1
    assert_has "$(getent hosts self.test)" "$HOST_IPV4"
    assert_has "$(getent hosts self6.test)" "$HOST_IPV6"
    not getent hosts unknown.test
}

@test "node and python trust the test CA" {
    run node -e 'fetch("https://ok.test/").then(r => r.text()).then(console.log)'
    assert_output_has "hello from ok.test"
    run python3 -c 'import urllib.request as r; print(r.urlopen("https://ok.test/").read())'
    assert_output_has "hello from ok.test"
}

@test "requests share a connection, and /headers echoes them" {
    run curl -sS -H "X-Probe: 1" http://ok.test/ http://ok.test/headers
    assert_output_has $'GET /headers HTTP/1.1\nHost: ok.test'
    assert_output_has "X-Probe: 1"
    assert_equal "$(server_log ok.test | grep -c connect)" 1
}

@test "downloads and uploads arrive whole in every framing" {
    yes 0123456789abcde | head -c 200001 >wanted
    for url in http{,s}://ok.test/{bytes,chunked,close}/200001; do
        curl -sS -o found "$url"
        cmp found wanted
    done
    summary="200001 $(sha256sum wanted | cut -d ' ' -f 1)"
    assert_equal "$(curl -sS -T wanted https://ok.test/upload)" "$summary"
    assert_equal "$(curl -sS -T - https://ok.test/upload <wanted)" "$summary"
}

@test "git clones from and pushes to a served repository" {
    serve_repo "$REPO" app
    git clone --quiet https://ok.test/git/app.git "$HOME/clone"
    git -C "$HOME/clone" commit --quiet --allow-empty --message Pushed
    git -C "$HOME/clone" push --quiet
    assert_equal "$(git -C "$SERVER_GIT/app.git" log -1 --format=%s)" Pushed
}

@test "the echo server speaks first" {
    exec {server}<>/dev/tcp/ok.test/7
    read -r greeting <&"$server"
    echo again >&"$server"
    read -r echoed <&"$server"
    assert_equal "$greeting, $echoed" "hello from ok.test, again"
}

@test "a terminal takes typed lines and shows their output" {
    terminal_start bash --norc
    terminal_type "echo \$((6 * 7)) at \$(stty size);"
    terminal_wait "42 at 24 80"
}

@test "a guest package is installed with Debian's settings, and its service is not started" {
    guest_install cron at openssh-server
    getent passwd sshd
    assert_exists /etc/pam.d/cron
    cmp /etc/ssh/sshd_config /usr/share/openssh/sshd_config
    assert_equal "$(ps -C cron,atd,sshd -o comm=)" ""
    run guest_install no-such-guest
    assert_failure
    assert_output_has "list it in tools/guests"
}

@test "ssh and su reach a test's account, and its sshd listens only on loopback" {
    make_account guest
    sshd_start
    assert_equal "$(ssh guest id -un)" guest
    assert_equal "$(su_to guest -c 'id -un')" guest
    assert_equal "$(ss --no-header --tcp --listening --numeric | awk '{ print $4 }')" 127.0.0.1:22
    sshd_setting refusal <<<"DenyUsers guest"
    not ssh guest true
}
