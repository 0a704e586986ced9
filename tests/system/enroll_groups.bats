#!/usr/bin/env bats
# sbxctl enroll --group, sbxctl accounts, and logins that would be only half managed.

load enroll/helpers
load doctor/helpers

setup_file() {
    guest_install openssh-server
    as_root groupadd bots
    as_root groupadd crew
    sshd_start
}

enroll_group() {
    at_teardown as_root sbxctl unenroll --group "${@: -1}"
    as_root sbxctl enroll "${@:1:$#-1}" --group "${@: -1}"
}

state_of() {
    sbxctl accounts --json | jq -r "select(.account == \"$1\") | [.kind, .group // \"-\", .state] | join(\" \")"
}

forwards() {
    ssh -o LogLevel=INFO -W ok.test:7 "$1" </dev/null
}

@test "a group's members are confined, and unenroll gives back all but what was enrolled by name" {
    as_root usermod --append --groups bots agent
    make_account primary --gid bots
    make_account named --groups bots
    make_account plain
    enroll named
    remember_state
    enroll_group bots
    daemon_start
    for name in agent primary; do
        assert_equal "$(state_of $name)" "login bots enrolled"
        ssh $name sbxctl status
        not forwards $name
    done
    forwards plain
    assert_equal "$(state_of named)" "login - enrolled"
    refute_has "$(as_root sbxctl enroll --group bots | grep -v ' is already enrolled')" " "
    run as_root sbxctl doctor
    assert_sound

    not as_root sbxctl unenroll agent
    not as_root sbxctl enroll --keep-shell agent
    as_root sbxctl unenroll --group bots
    assert_state_kept
    forwards agent
    not forwards named
}

@test "a later member is enrolled by its first login, which never gets an unconfined shell" {
    enroll_group bots
    daemon_start
    make_account ready --groups bots --shell /usr/bin/sbxsh
    as_root usermod --append --groups bots agent
    assert_equal "$(state_of ready), $(state_of agent)" "login bots pending, login bots refused"

    run forwards ready
    assert_output_has "administratively prohibited"
    ssh ready sbxctl status
    run su_to agent -c 'touch ~/escaped'
    assert_output_has "log in again"
    refute_exists /home/agent/escaped
    su_to agent -c 'sbxctl status'
    assert_equal "$(state_of ready), $(state_of agent)" "login bots enrolled, login bots enrolled"

    as_root gpasswd --delete ready bots
    not forwards ready
    assert_has "$(sbxctl accounts)" "it has left that group"
}

@test "a member that cannot be enrolled is named and cannot log in, and the others are enrolled" {
    as_root usermod --append --groups bots agent
    make_account good --groups bots
    account_file agent .forward <<<'|cat'
    H true
    at_teardown as_root sbxctl unenroll --group bots
    run as_root sbxctl enroll --group bots
    assert_status 1
    assert_output_has "agent is not enrolled, and cannot log in"
    daemon_start
    ssh good sbxctl status
    run forwards agent
    assert_status 255
    assert_output_has .forward
    run as_root sbxctl doctor
    assert_problem "account agent: it is in an enrolled group"
}

@test "a member of two enrolled groups stays enrolled until both are released" {
    as_root usermod --append --groups bots,crew agent
    enroll_group bots
    enroll_group --keep-shell crew
    assert_equal "$(state_of agent)" "login bots enrolled"
    as_root sbxctl unenroll --group bots
    assert_equal "$(state_of agent)" "login crew enrolled"
    as_root sbxctl enroll --keep-shell --group crew
    assert_equal "$(state_of agent) $(shell_of agent)" "keep-shell crew enrolled /bin/bash"
    make_account person --groups crew
    forwards person
    assert_equal "$(state_of person)" "keep-shell crew enrolled"
}

@test "enroll refuses a group that is unknown, root's or holds root" {
    remember_state
    as_root groupadd --users root admins
    for name in absent root admins; do
        run as_root sbxctl enroll --group $name
        assert_status 1
    done
    as_root groupdel admins
    assert_state_kept
}

@test "an account whose shell is sbxsh runs and forwards nothing until it is enrolled" {
    make_account half --shell /usr/bin/sbxsh
    run ssh half 'touch work/ran'
    assert_status 126
    assert_output_has "sbxctl enroll half"
    run as_root sbxctl doctor
    assert_problem "sshd still forwards for it" "sbxctl enroll half"

    forwards half
    remember_state
    at_teardown as_root sbxctl unenroll --host
    as_root sbxctl enroll --host
    run forwards half
    assert_output_has "this host has not enrolled it"
    not su_to half -c 'touch work/ran'
    refute_exists /home/half/work/ran
    assert_equal "$(state_of half)" "login - refused"
    forwards agent
    not as_root sbxctl enroll --keep-shell half

    enroll half
    daemon_start
    ssh half sbxctl status
    daemon_stop
    as_root sbxctl unenroll half
    not forwards half
    as_root sbxctl unenroll --host
    assert_state_kept
}

@test "an enrolled account that is given another shell cannot log in" {
    enroll agent
    daemon_start
    su_to agent -c true
    as_root usermod --shell /bin/bash agent
    run su_to agent -c 'touch ~/escaped'
    assert_output_has "its shell is not sbxsh"
    refute_exists /home/agent/escaped
    assert_equal "$(state_of agent)" "login - refused"
}

@test "a member that an admin has shut stays shut when its group is enrolled, or it tries to log in" {
    as_root usermod --append --groups bots agent
    enroll_group bots
    daemon_start
    H true
    as_root usermod --shell /usr/sbin/nologin agent
    as_root sbxctl enroll --group bots
    make_account late --groups bots --shell /bin/false
    for name in agent late late; do
        not ssh $name true
        not forwards $name
    done
    assert_equal "$(shell_of agent) $(shell_of late)" "/usr/sbin/nologin /bin/false"
    as_root sbxctl enroll agent
    H sbxctl status
}

@test "an account that gets the uid of a deleted one is not locked out, and is enrolled if its group is" {
    as_root useradd --create-home --uid 4321 gone
    enroll gone
    enroll_group bots
    as_root userdel --remove gone
    make_account person --uid 4321
    ssh person 'touch ~/free'
    assert_equal "$(state_of gone)" "login - gone"
    as_root usermod --append --groups bots person
    at_teardown as_root sbxctl unenroll person
    at_teardown as_root sbxctl unenroll --group bots
    run su_to person -c 'touch ~/escaped'
    assert_output_has "log in again"
    refute_exists /home/person/escaped
    assert_equal "$(shell_of person)" /usr/bin/sbxsh
}

@test "the limits of whoever runs su do not reach the enrolment" {
    enroll_group bots
    daemon_start
    make_account late --groups bots --shell /usr/bin/sbxsh
    wrap gpasswd <<<'echo "$(ulimit -n) $(ulimit -s) $(ulimit -f)" >/run/limits; exec "$REAL" "$@"'
    (ulimit -S -n 100 -s 1024 -f 1000 && su_to late -c true)
    assert_equal "$(</run/limits)" "1024 8192 1048576"
}
