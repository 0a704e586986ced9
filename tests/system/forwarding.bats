#!/usr/bin/env bats
# network.sshForwarding, with Debian's sshd and ssh.
# shellcheck disable=SC2029 # The words are meant for the other side.

load helpers
load managed/helpers
load managed/routes

DROP_IN=/etc/ssh/sshd_config.d/00-sbxsh-agent.conf

setup_file() { managed_host; }

setup() {
    routes_setup
    forwarding true
    as_root sbxctl reload
}

forwarding() {
    managed_policy policy.d/forwarding.conf <<<"sandbox = { network = { sshForwarding = $1; }; };"
}

# Starts a server on the session's port 8000, by a login that then ends.
start_server() {
    H 'cd work && echo inside >page && { setsid python3 -m http.server -b 127.0.0.1 8000 &>/dev/null & }'
    wait_for H 'curl -fsS localhost:8000/page' >/dev/null
}

# The first line of what the host's own sshd says, if forwarding leads there.
host_greeting() {
    ssh -o LogLevel=INFO -W 127.0.0.1:22 "$1" </dev/null 2>&1 | grep -v "known hosts" | head -n 1
}

assert_login_refused() {
    run H true
    assert_status 255
    refute_has "$(host_greeting agent)" SSH-2.0
    run timeout 60 ssh -N -L 7009:127.0.0.1:22 agent
    assert_status 255
}

@test "ssh -L and -D reach a server that an earlier login started, from several logins" {
    start_server
    background ssh -N -L 7001:localhost:8000 agent
    background ssh -N -D 7002 agent
    wait_for curl -fsS 127.0.0.1:7001/page
    assert_equal "$(curl -fsS 127.0.0.1:7001/page)" inside
    wait_for curl -fsS --socks5 127.0.0.1:7002 127.0.0.1:8000/page
    not curl -fsS 127.0.0.1:8000/page
    assert_equal "$(as_root sbxctl sessions --json | wc -l)" 1
}

@test "a login that only forwards keeps the session for later commands, and no longer" {
    echo 'sandbox = { limits = { timeout = 1; }; commands = { deny = [ ": *" ]; }; };' |
        managed_policy policy.d/strict.conf
    background ssh -N -L 7001:127.0.0.1:8000 agent
    wait_for pgrep -x sbxsh-forward
    run H 'pkill sbxsh-forward; sleep 60'
    assert_output_has "limits.timeout = 1s"
    not H 'curl -fsS http://no.test/' # Its notice has nobody to read it there.
    start_server
    assert_equal "$(curl -fsS 127.0.0.1:7001/page)" inside
    pgrep -x sbxsh-forward
    H 'pkill python3'
    kill "$PID"
    wait_for not pgrep -u agent -x 'sbxsh|sbxsh-forward|sbxsh-monitor'
    audit_has '"event": ?"command".*network.sshForwarding'
}

@test "an interactive login is in that session, and its commands are confined as ever" {
    start_server
    terminal_start ssh -tt agent
    terminal_type 'curl -fsS localhost:8000/page | tr a-z A-Z'
    terminal_wait INSIDE
    assert_equal "$(H "$PROBE")" inside
    scp README.md agent:work/copy
    cmp README.md /home/agent/work/copy
}

@test "with a masked secret, logins still share the session, and its proxy works" {
    managed_policy policy.d/secret.conf <<<'sandbox = {
        network = { allowedDomains = ["inj.test"]; tlsTerminate = {}; };
        credentials = { envVars = ({ name = "KEY"; mode = "mask"; injectHosts = ["inj.test"]; }); }; };'
    at_teardown as_root truncate -s 0 /etc/environment
    as_root tee /etc/environment <<<KEY=sesame-0123456789
    start_server
    background ssh -N -L 7001:localhost:8000 agent
    wait_for curl -fsS 127.0.0.1:7001/page
    # shellcheck disable=SC2016 # The sandbox expands it.
    assert_equal "$(H 'curl -fsS -H "Authorization: Bearer $KEY" https://inj.test/private/')" \
        "hello from inj.test"
}

@test "nothing of the host or its network is reached" {
    assert_has "$(host_greeting plain)" SSH-2.0
    assert_has "$(host_greeting agent)" "Connection refused"
    assert_equal "$(ssh -W ok.test:7 plain </dev/null)" "hello from ok.test"
    forget_logs
    not ssh -W ok.test:7 agent </dev/null
    not ssh -W "$(address_of ok.test):7" agent </dev/null
    assert_heard_nothing ok.test
    refute_looked_up ok.test
}

@test "remote, Unix-socket and agent forwarding stay off" {
    run ssh -o ExitOnForwardFailure=yes -R 7005:127.0.0.1:22 agent true
    assert_output_has "remote port forwarding failed"
    run ssh -o ExitOnForwardFailure=yes -R "$TRACES/agent:127.0.0.1:22" agent true
    assert_output_has "remote port forwarding failed"

    background python3 "$GREETER" serve "$TRACES/socket"
    wait_for python3 "$GREETER" call "$TRACES/socket"
    for account in plain agent; do
        background ssh -N -L "$PWD/$account.socket:$TRACES/socket" "$account" 2>/dev/null
        wait_for test -S "$account.socket"
    done
    assert_equal "$(python3 "$GREETER" call plain.socket)" "hello from the host"
    assert_equal "$(python3 "$GREETER" call agent.socket)" ""

    export SSH_AUTH_SOCK=$TEST_FOLDER/agent
    background ssh-agent -D -a "$SSH_AUTH_SOCK"
    wait_for ssh-add "$SSH_KEY"
    hold_session plain -A
    hold_session agent -A
    assert_equal "$(stat -c %U /tmp/ssh-*)" plain
}

@test "once policy has it off, logins are refused until a reload, and doctor says so either way" {
    assert_has "$(as_root sbxctl doctor)" "forwards only into the sandbox"
    forwarding false
    assert_login_refused
    run ssh -o LogLevel=INFO agent true
    assert_output_has "ask an admin to run sbxctl reload"
    run as_root sbxctl doctor
    assert_failure
    assert_output_has "which policy has off"

    as_root sbxctl reload
    H true
    assert_has "$(host_greeting agent)" "administratively prohibited"
    forwarding true
    assert_has "$(as_root sbxctl doctor)" "but its sshd drop-in forwards nothing"
    as_root sbxctl enroll agent
    assert_has "$(host_greeting agent)" "Connection refused"
}

@test "a login is refused if there can be no session" {
    echo 'sandbox = { enabled = false; };' | managed_policy policy.d/off.conf
    assert_login_refused
}

@test "a login is refused if sshd does not use PAM, and a reload then leaves forwarding off" {
    sshd_setting no-pam <<<"UsePAM no"
    assert_has "$(host_greeting plain)" SSH-2.0
    assert_login_refused
    assert_has "$(as_root sbxctl doctor)" "network.sshForwarding needs PAM"
    assert_has "$(as_root sbxctl enroll agent 2>&1)" "stays off for agent until sshd has"
    grep -q "AllowTcpForwarding no" "$DROP_IN"
    H true
}

@test "a login is refused if the PAM module is gone" {
    module=$(echo /usr/lib/*/security/pam_sbxsh.so)
    at_teardown as_root mv "$module.away" "$module"
    as_root mv "$module" "$module.away"
    assert_has "$(host_greeting plain)" SSH-2.0
    assert_login_refused
}

# Last, as its daemon goes at its teardown.
@test "a login is refused while the daemon is down" {
    daemon_stop
    assert_login_refused
    run ssh -o LogLevel=INFO agent true
    assert_output_has "sbxpolicyd is not running"
    daemon_start
    H true
}
