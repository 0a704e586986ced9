#!/usr/bin/env bats
# sbxctl doctor where no account is enrolled.

load helpers
load managed/state
load doctor/helpers

@test "a sound host has no problem, for a user and for root" {
    run sbxctl doctor
    assert_sound
    assert_finding ok "a trial command ran confined"
    assert_finding ok "can make namespaces"
    run as_root sbxctl doctor
    assert_sound
    assert_equal "$(ls -A)" $'.git\nREADME.md'
}

@test "user namespaces that are switched off are found by trying" {
    run unshare --user --map-current-user --keep-caps bash -c \
        'echo 0 >/proc/sys/user/max_user_namespaces && sbxctl doctor'
    assert_problem "user.max_user_namespaces is 0" "sysctl -w user.max_user_namespaces="
    assert_problem "a trial command failed with status 125"
}

@test "a container's covered /proc is named, also to root" {
    run as_root unshare --mount bash -c 'mount --bind /dev/null /proc/keys && sbxctl doctor'
    assert_problem "/proc/keys is covered"
}

@test "a kernel without Landlock or seccomp is reported" {
    run strace -f -o /dev/null -e inject=landlock_create_ruleset:error=EOPNOTSUPP \
        -e inject=seccomp:error=EINVAL sbxctl doctor
    assert_finding warning "Landlock is switched off" "lsm="
    assert_problem "seccomp filters are not available"
}

@test "a kernel without NAT is a warning" {
    run sbxctl doctor
    refute_output_has "no NAT"
    run strace -f -b execve -o /dev/null -e inject=sendto:error=EOPNOTSUPP sbxctl doctor
    assert_finding warning "no NAT by nftables" nft_redir
}

@test "the trial finds a proxy that cannot start, and a missing program is named" {
    set_aside /usr/libexec/sbxsh/sbxproxy
    run sbxctl doctor
    assert_problem "/usr/libexec/sbxsh/sbxproxy cannot be run" "install"
    as_root install /bin/false /usr/libexec/sbxsh/sbxproxy
    run sbxctl doctor
    assert_problem "its proxy did not answer"
}

@test "a policy that does not load is named with its line" {
    managed_policy <<<$'sandbox = {\n  enabled = ;\n};'
    run sbxctl doctor
    assert_problem "policy: /etc/sbxsh/policy.conf:2"
}

@test "a policy that switches the sandbox off is a problem, which the trial confirms" {
    managed_policy <<<'sandbox = { enabled = false; };'
    run sbxctl doctor
    assert_problem "enabled = false (/etc/sbxsh/policy.conf:1)"
    assert_problem "a trial command ran unconfined"
}

@test "risky grants in a user's own settings are warnings, found through links too" {
    mkdir -p "$HOME/tools/bin" "$HOME/.claude"
    ln -s tools "$HOME/link"
    echo '{"sandbox": {"filesystem": {"allowWrite": ["~/link"]},
        "network": {"allowedDomains": ["*"]}}}' >"$HOME/.claude/settings.json"
    run sbxctl doctor
    refute_output_has "on PATH"
    PATH=$PATH:$HOME/tools/bin run sbxctl doctor
    assert_success
    assert_finding warning "write in $HOME/tools/bin, which is on PATH" "filesystem.denyWrite"
    assert_finding warning "send to any host"
}

@test "allowAllUnixSockets is a problem where the account can open Docker's socket" {
    managed_policy <<<'sandbox = { network = { allowAllUnixSockets = true; }; };'
    as_root python3 -c 'import os, stat; os.mknod("/run/docker.sock", stat.S_IFSOCK | 0o600)'
    at_teardown as_root rm /run/docker.sock
    run sbxctl doctor
    assert_success
    assert_finding warning "network.allowAllUnixSockets = true"
    as_root chgrp "$TEST_USER" /run/docker.sock
    as_root chmod g+rw /run/docker.sock
    run sbxctl doctor
    assert_problem "opens /run/docker.sock"
}

@test "a file's name drives neither the terminal nor the shell that a remedy is pasted into" {
    name=policy.d/$'\e[2J$(id)'
    managed_policy "$name" </dev/null
    as_root chmod 666 "/etc/sbxsh/$name"
    run sbxctl doctor
    assert_finding warning "can be changed by others" "chmod go-w '/etc/sbxsh/policy.d/\\x1b[2J\$(id)'"
    refute_output_has $'\e'
}

@test "inside a sandbox, doctor judges the policy in force and leaves the host to a run outside" {
    allow_hosts '*'
    run S 'sbxctl doctor'
    assert_success
    assert_finding warning "send to any host"
    assert_finding skipped "cannot be seen from inside"
}
