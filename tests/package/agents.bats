#!/usr/bin/env bats
# sbxsh-agent@.service and its timer, under a real systemd.

# shellcheck disable=SC2016 # The jobs expand these.

load ../system/helpers
load ../system/managed/helpers
load booted

setup_file() {
    as_root groupadd bots
    make_account agent
    make_account plain
    boot_systemd
    booted sbxctl enroll agent
    booted sbxctl enroll --group bots
}

teardown_file() {
    halt_systemd
}

# usage: job ACCOUNT. Makes stdin the body of its job.
job() {
    { echo '#!/bin/bash' && cat; } | as_root install -D /dev/stdin "/etc/sbxsh/jobs/$1"
    at_teardown booted systemctl stop "sbxsh-agent@$1".{timer,service}
}

@test "a service runs confined and on record, and stopping it ends all that it started" {
    job agent <<<'touch made /usr/made; curl -s http://no.test/; setsid sleep 4321 & echo "up in $PWD"; sleep 1000'
    assert_equal "$(booted systemd-analyze verify sbxsh-agent@agent.{service,timer} 2>&1)" ""
    booted systemctl start sbxsh-agent@agent
    wait_for booted journalctl --identifier sbxsh-agent-agent --grep "up in /home/agent/work"
    assert_exists /home/agent/work/made
    refute_exists /usr/made
    assert_heard_nothing no.test
    assert_exists /var/lib/sbxsh/last-good-policy
    pgrep -u agent -f '^sleep 4321'

    booted systemctl stop sbxsh-agent@agent
    wait_for not pgrep -u agent
    assert_equal "$(booted systemctl show --value --property Result sbxsh-agent@agent)" success
    wait_for audit_has '"command".*/etc/sbxsh/jobs/agent'
}

@test "the timer runs a job, also for a group's member that has never logged in" {
    make_account newcomer --groups bots
    job newcomer <<<'sbxctl status >ran'
    as_root install -D -m 644 /dev/stdin /etc/systemd/system/sbxsh-agent@newcomer.timer.d/soon.conf \
        <<<$'[Timer]\nOnCalendar=\nOnCalendar=*:*:*\nAccuracySec=1ms\nRandomizedDelaySec=0'
    booted systemctl enable --now sbxsh-agent@newcomer.timer
    wait_for grep -q "newcomer, enrolled" /home/newcomer/work/ran
}

@test "the unit runs nothing for an account that is not enrolled" {
    job plain <<<'touch ran'
    not booted systemctl start sbxsh-agent@plain
    wait_for booted journalctl --identifier sbxsh-agent-plain --grep "is not enrolled"
    refute_exists /home/plain/work/ran
}
