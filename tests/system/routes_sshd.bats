#!/usr/bin/env bats
# What sshd can do for an account by itself: forwarding, rc files and variables.
# shellcheck disable=SC2029 # The words are meant for the other side.

load helpers
load managed/helpers
load managed/routes

# sshd allows all that it can. DisableForwarding is overridden, so each kind rests on its own setting.
setup_file() {
    managed_host
    make_injections
    export PRELOAD START_UP
    sshd_setting 00-lax <<EOF
AcceptEnv *
PermitUserEnvironment yes
PermitTunnel yes
Match User agent
    DisableForwarding no
EOF
}

setup() {
    routes_setup
}

# usage: both_have PATH. Writes stdin to that file of both accounts, until teardown.
both_have() {
    local text
    text=$(cat)
    for account in plain agent; do
        account_file "$account" "$1" <<<"$text"
        at_teardown as_account "$account" rm "$1"
    done
}

@test "TCP is not forwarded from the client" {
    assert_equal "$(ssh -W ok.test:7 plain </dev/null)" "hello from ok.test"
    forget_logs
    run ssh -W ok.test:7 agent </dev/null
    assert_output_has "stdio forwarding failed"
    assert_heard_nothing ok.test

    hold_session plain -L 7001:127.0.0.1:22 -D 7002
    hold_session agent -L 7003:127.0.0.1:22 -D 7004
    assert_has "$(head -n 1 </dev/tcp/127.0.0.1/7001)" OpenSSH
    assert_equal "$(head -n 1 </dev/tcp/127.0.0.1/7003)" ""
    curl -fsS --socks5-hostname 127.0.0.1:7002 http://ok.test/
    not curl -fsS --socks5-hostname 127.0.0.1:7004 http://no.test/
    assert_heard_nothing no.test
}

@test "no port or Unix socket of the host is opened for the client" {
    for listener in 7005 "$TRACES/plain"; do
        ssh -o ExitOnForwardFailure=yes -R "$listener:ok.test:7" plain true
        run ssh -o ExitOnForwardFailure=yes -R "${listener/plain/agent}:ok.test:7" agent true
        assert_output_has "remote port forwarding failed"
    done
    assert_only_plain_got_out
}

@test "a Unix socket of the host is not forwarded" {
    background python3 "$GREETER" serve "$TRACES/socket"
    wait_for python3 "$GREETER" call "$TRACES/socket"
    for account in plain agent; do
        hold_session "$account" -L "$PWD/$account.socket:$TRACES/socket"
    done
    assert_equal "$(python3 "$GREETER" call plain.socket)" "hello from the host"
    assert_equal "$(python3 "$GREETER" call agent.socket)" ""
}

@test "the client's agent is not forwarded" {
    export SSH_AUTH_SOCK=$TEST_FOLDER/agent
    background ssh-agent -D -a "$SSH_AUTH_SOCK"
    wait_for ssh-add "$SSH_KEY"
    assert_has "$(ssh -A plain ssh-add -l)" tester
    not ssh -A agent ssh-add -l

    hold_session plain -A
    hold_session agent -A
    assert_equal "$(stat -c %U /tmp/ssh-*)" plain
}

@test "X11 is not forwarded" {
    export DISPLAY=:9
    assert_has "$(ssh -Y plain 'echo $DISPLAY')" localhost:10
    run ssh -Y agent 'echo "display <$DISPLAY>"'
    assert_output_has "X11 forwarding request failed"
    assert_output_has "display <>"
}

@test "no tunnel device is forwarded" {
    [[ -c /dev/net/tun ]] || skip "this kernel has no tun devices"
    # The machine's own node may be root's alone.
    as_root mknod -m 666 /run/tun c 10 200
    as_root mount -n --bind /run/tun /dev/net/tun
    number=0
    for owner in "$TEST_USER" plain "$TEST_USER" agent; do
        as_root ip tuntap add "tun$number" mode tun user "$owner"
        as_root ip link set "tun$((number++))" up
    done
    hold_session plain -w 0:1
    hold_session agent -w 2:3
    assert_has "$(ip link show tun1)" LOWER_UP
    refute_has "$(ip link show tun3)" LOWER_UP
    assert_has "$(<agent.said)" "Tunnel forwarding failed"
}

@test "the account's ssh rc file does not run" {
    both_have .ssh/rc <<<"echo rc ran >&2; $PROBE"
    assert_has "$(ssh plain true 2>&1)" "rc ran"
    assert_equal "$(H true 2>&1)" ""
    assert_only_plain_got_out
}

@test "loader and start-up variables from the client run nothing outside" {
    skip_if_sanitized "that build is not static"
    for account in plain agent; do
        ssh -o "SetEnv LD_PRELOAD=$PRELOAD BASH_ENV=$START_UP" "$account" 'bash -c true; true'
    done
    assert_only_plain_was_injected
}

@test "loader and start-up variables in the account's own files run nothing outside" {
    skip_if_sanitized "that build is not static"
    # Debian 13 no longer asks for the first.
    at_teardown as_root mv /etc/pam.d/sshd{.kept,}
    as_root sed -i.kept '$a session required pam_env.so user_readenv=1' /etc/pam.d/sshd
    for file in .pam_environment .ssh/environment; do
        as_root find "$TRACES" -mindepth 1 -delete
        for account in plain agent; do
            account_file "$account" "$file" <<<"LD_PRELOAD=$PRELOAD"$'\n'"BASH_ENV=$START_UP"
            at_teardown as_account "$account" rm -f "$file"
            ssh "$account" 'bash -c true; true'
            as_account "$account" rm "$file"
        done
        assert_only_plain_was_injected
    done
}

@test "the files that sshd and mail read for the account cannot be written from inside" {
    managed_policy policy.d/home.conf <<<'sandbox = { filesystem = { allowWrite = ["~"]; }; };'
    H 'echo "# mine" >.other && rm .other'
    for file in .pam_environment .forward .ssh/rc .ssh/authorized_keys; do
        not H "echo '# mine' >>$file"
        not as_root grep -qs mine "/home/agent/$file"
    done
}

@test "secrets that the client sends are scrubbed" {
    sent="SetEnv GITHUB_TOKEN=hunter2 DATABASE=postgres://app:hunter2@db/app COLOUR=green"
    assert_equal "$(ssh -o "$sent" plain env | grep -c hunter2)" 2
    run ssh -o "$sent" agent 'env; cat /proc/[0-9]*/environ 2>/dev/null | tr "\0" "\n"'
    assert_output_has COLOUR=green
    refute_output_has hunter2
}

@test "no variable or flag from the client widens the sandbox" {
    run ssh -o "SetEnv SBXSH_WORKSPACE=$TRACES HOME=$TRACES SHELL=/bin/sh SANDBOX_RUNTIME=1" agent "$PROBE"
    assert_output_has inside
    run H "sbxsh --unsandboxed -c '$PROBE'"
    assert_status 126
    for flag in "--add-dir $TRACES" "--workspace $TRACES" \
        "--settings '{\"sandbox\": {\"enabled\": false}}'"; do
        assert_equal "$(H "sbxsh $flag -c '$PROBE'")" inside
    done
    ssh plain "sbxsh --add-dir $TRACES -c '$PROBE'"
    assert_only_plain_got_out
}
