#!/usr/bin/env bats
# pam_sbxsh in Debian's own stacks. Root's `su -s` and runuser show what PAM alone leaves.

load helpers
load managed/helpers

setup_file() {
    managed_host
}

setup() {
    managed_setup
    at_teardown as_root truncate -s 0 /etc/environment
}

system_environment() {
    printf '%s\n' "$@" | as_root tee /etc/environment >/dev/null
}

after_pam() {
    as_root su --login --shell /usr/bin/env "$1"
}

mask_policy() {
    managed_policy policy.d/mask.conf <<'END'
sandbox = {
  network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
  credentials = {
    envVars = ( { name = "API_KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; },
                { name = "NAMED"; mode = "deny"; } );
    scrub = [ "*_PRIVATE" ];
  };
};
END
}

@test "credentials and loader variables are removed for an enrolled account alone" {
    mask_policy
    removed=(GITHUB_TOKEN=hush NAMED=hush MY_PRIVATE=hush API_KEY=hush DB=postgres://app:hush@db/x
        LD_LIBRARY_PATH=/hush BASH_ENV=/hush)
    system_environment "${removed[@]}" KEPT=http://user@host/ PIP_INDEX_URL=https://u:hush@pypi.test/simple
    run after_pam plain
    for entry in "${removed[@]}"; do
        assert_output_has "$entry"
    done
    run after_pam agent
    refute_output_has hush
    assert_output_has KEPT=http://user@host/
    assert_output_has PIP_INDEX_URL=https://pypi.test/simple
}

@test "a login loses the variables whose names say secret, but for those in credentials.pass" {
    managed_policy policy.d/pass.conf <<<'sandbox = { credentials = { pass = [ "TEST_*" ]; }; };'
    system_environment MY_API_TOKEN=hush TEST_API_TOKEN=spared DB=postgres://app:dev@localhost/x
    assert_has "$(after_pam plain)" MY_API_TOKEN=hush
    for output in "$(after_pam agent)" "$(H env)"; do
        refute_output_has hush
        assert_output_has TEST_API_TOKEN=spared
        assert_output_has DB=postgres://app:dev@localhost/x
    done
}

@test "a login reads /etc/environment without the values that it was spared" {
    mask_policy
    system_environment MY_API_TOKEN=hush KEPT=yes 'API_KEY="hush-value-of-the-key"'
    assert_has "$(ssh plain cat /etc/environment)" hush
    run H 'cat /etc/environment; . /etc/environment; echo $API_KEY'
    refute_output_has hush
    assert_output_has KEPT=yes
    assert_output_has fake_value_
}

@test "what sshd's stack adds after the module's turn never reaches the shell" {
    system_environment GITHUB_TOKEN=hush KEPT=yes
    background H 'touch work/started; sleep 100'
    wait_for as_root test -e /home/agent/work/started
    shell=$(pgrep -o -u agent -x sbxsh)
    at_teardown as_root kill "$shell"
    run as_root grep -aoE 'hush|KEPT=yes' "/proc/$shell/environ"
    assert_output KEPT=yes
}

@test "a masked variable is handed to the daemon, works as a placeholder, and goes with its login" {
    mask_policy
    system_environment API_KEY=real-value-of-the-key
    use='echo "$API_KEY"; curl -fsS -H "Authorization: Bearer $API_KEY" https://inj.test/headers'
    for login in "H" "as_root su - agent -c"; do
        forget_logs
        # shellcheck disable=SC2086 # It is a command with its words.
        run $login "$use"
        assert_success
        assert_output_has fake_value_
        refute_output_has real-value
        assert_equal "$(audit_log | jq -r 'select(.event == "secret").name' | tail -n 1)" API_KEY
        as_root truncate -s 0 /var/log/sbxsh/audit.jsonl
        wait_for eval '[[ -z $(as_root ls /run/sbxsh/logins) ]]'
    done
}

@test "a login's ticket is of no use to another account" {
    make_account second
    enroll second
    mask_policy
    system_environment API_KEY=real-value-of-the-key
    background H 'echo $SBXSH_LOGIN >work/new; mv work/new work/ticket; sleep 100'
    wait_for as_root test -e /home/agent/work/ticket
    at_teardown as_root kill "$(pgrep -o -u agent -x sbxsh)"
    ticket=$(as_root cat /home/agent/work/ticket)
    assert_has "$(as_account agent env SBXSH_LOGIN="$ticket" sbxsh -c 'echo "$API_KEY"')" fake_value_
    assert_equal "$(as_account second env SBXSH_LOGIN="$ticket" sbxsh -c 'echo "<$API_KEY>"')" "<>"
}

@test "a login keeps its values through the signals that reload or restart the daemon" {
    mask_policy
    system_environment API_KEY=real-value-of-the-key
    background H 'echo $SBXSH_LOGIN >work/new; mv work/new work/ticket; sleep 100'
    wait_for as_root test -e /home/agent/work/ticket
    at_teardown as_root kill "$(pgrep -o -u agent -x sbxsh)"
    for signal in HUP USR2; do
        as_root pkill "-$signal" --parent "$(daemon_pid)"
        H true
        kept=$(as_root ls /run/sbxsh/logins)
        assert_has "$kept" "$(id -u agent)-$(as_root cat /home/agent/work/ticket)"
    done
}

@test "a service that the module does not know is refused, unless the admin lists it" {
    # sshd takes the name of its PAM service from its own, until 9.8.
    as_root ln -s /usr/sbin/sshd /usr/sbin/custom
    as_root cp /etc/pam.d/sshd /etc/pam.d/custom
    at_teardown as_root rm /usr/sbin/custom /etc/pam.d/custom
    named=(-o PAMServiceName=custom)
    as_root sshd -t "${named[@]}" || named=()
    as_root /usr/sbin/custom -p 2222 -o ListenAddress=127.0.0.1 -o PidFile=/run/custom.pid "${named[@]}" 3>&-
    wait_for test -s /run/custom.pid
    at_teardown as_root kill "$(</run/custom.pid)"
    ssh -p 2222 plain true
    run ssh -p 2222 -o LogLevel=INFO agent true
    assert_failure
    assert_output_has "custom would run outside the sandbox"
    as_root sed -i 's/pam_sbxsh.so/& allow=other,custom/' /etc/pam.d/common-{account,session}
    at_teardown as_root sed -i 's/ allow=other,custom//' /etc/pam.d/common-{account,session}
    ssh -p 2222 agent true
}

@test "an enrolled account cannot log in by another name, which sshd's drop-in would miss" {
    # These stand for the other spellings that a directory takes.
    for name in plain agent; do
        as_root useradd --non-unique --uid "$(id -u $name)" --gid $name --no-create-home \
            --home-dir /home/$name --password '*' "$name-too"
        at_teardown as_root userdel --force "$name-too"
    done
    ssh -l plain-too -W ok.test:7 plain </dev/null
    forget_logs
    run ssh -l agent-too -o LogLevel=INFO -W ok.test:7 agent </dev/null
    assert_failure
    assert_output_has "log in as agent"
    assert_heard_nothing ok.test
}

@test "pam_systemd is told to make no session" {
    assert_has "$(after_pam agent)" XDG_SESSION_CLASS=none
    refute_has "$(after_pam plain)" XDG_SESSION_CLASS
}

others_log_in() {
    ssh plain true
    su_to plain -c true
    as_root su root -c true
}

@test "whatever state the daemon is in, others log in, and an enrolled account fails closed" {
    H true
    daemon=$(daemon_pid)
    as_root kill -STOP "$daemon"
    at_teardown as_root kill -CONT "$daemon"
    others_log_in
    run as_root su -s /bin/bash agent -c "echo ran"
    assert_failure
    assert_output_has "did not answer"
    as_root kill -CONT "$daemon"

    as_root mv /run/sbxsh/policyd.sock /run/sbxsh/away
    at_teardown as_root mv /run/sbxsh/away /run/sbxsh/policyd.sock
    managed_policy <<<'not a policy'
    others_log_in
    run H echo ran
    assert_failure
    assert_output_has "sbxpolicyd is not running"
    run as_root su -s /bin/bash agent -c "echo ran"
    assert_failure
}

@test "where the markers cannot be read, only accounts whose shell is sbxsh are held to it" {
    as_root mv /var/lib/sbxsh/enrolled /var/lib/sbxsh/away
    as_root ln -s enrolled /var/lib/sbxsh/enrolled
    at_teardown as_root mv -T /var/lib/sbxsh/away /var/lib/sbxsh/enrolled
    at_teardown as_root rm /var/lib/sbxsh/enrolled
    others_log_in
    run H echo ran
    assert_status 125
    assert_output_has "cannot tell whether this account is enrolled"
}

@test "a keep-shell account's logins stay as they were, and sbxsh binds what it runs" {
    make_account person
    enroll --keep-shell person
    mask_policy
    system_environment GITHUB_TOKEN=own
    assert_equal "$(ssh person 'echo $GITHUB_TOKEN')" own
    run ssh person "cd work; sbxsh -c 'echo \"[\$GITHUB_TOKEN]\"; touch made; curl -fs http://no.test/'"
    assert_output_has "[]"
    assert_heard_nothing no.test
    as_root test -e /home/person/work/made
    assert_equal "$(audit_log | jq -r 'select(.account == "person" and (.event | IN("admin", "login", "command"))).event' | xargs)" "admin command"
}
