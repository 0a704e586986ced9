#!/usr/bin/env bats
# Text rules, notes and sbxctl learn for an enrolled account.

# shellcheck disable=SC2016 # wait_for expands these.

load helpers
load managed/helpers

setup_file() { managed_host; }
setup() { audit_setup; }

@test "a command that ran outside and one that was refused are audited with their rules" {
    managed_policy policy.d/commands.conf <<<'sandbox = {
        excludedCommands = [ "mkdir *", "sleep *" ]; commands = { deny = [ "curl *" ]; }; };'
    run H 'mkdir ~/made ~/made'
    assert_status 1
    as_root rmdir /home/agent/made
    assert_equal "$(events outside '[.text, .rule]')" \
        '["mkdir ~/made ~/made","\"mkdir *\" in excludedCommands (/etc/sbxsh/policy.d/commands.conf:2)"]'
    assert_equal "$(events command '[.run, .exit]')" "$(events outside '[.run, 1]')"
    run H 'true; curl ok.test'
    assert_status 126
    assert_has "$(events refused .rule)" commands.deny

    background A -c 'sleep 100'
    wait_for pgrep -u agent -x sleep
    as_root kill "$(ps -o ppid= -p "$(pgrep -u agent -x sleep)" | xargs)"
    wait_for eval '[[ $(events command .signal) == *15 ]]'
}

@test "the account can neither exclude a command nor leave by --unsandboxed" {
    run A --settings '{"sandbox": {"excludedCommands": ["mkdir *"]}}' -c 'mkdir /run/lock/made'
    assert_output_has "Read-only file system"
    run H "sbxsh --unsandboxed -c 'mkdir ~/made'"
    assert_status 126
    assert_output_has "allowUnsandboxedCommands is false"
    assert_equal "$(events outside .)" ""
}

@test "an ssh client's variables neither steer a command outside nor hide its text" {
    managed_policy policy.d/commands.conf <<<'sandbox = {
        excludedCommands = [ "printenv *" ]; commands = { ask = [ "touch *" ]; }; approvalTimeout = 1; };'
    sshd_setting accept <<<'AcceptEnv *'
    run ssh -o 'SetEnv=KUBECONFIG=work/config https_proxy=no.test LC_TIME=C LANG=../work' agent printenv
    assert_output_has LC_TIME=C
    assert_output_has USER=agent
    for name in KUBECONFIG https_proxy ../work; do
        refute_output_has "$name"
    done
    for text in 'touch work/ran # a://b:c@d' 'printenv HOME # a://b:c@d'; do
        run ssh -o "SetEnv=LC_NAME=\"$text\"" agent "$text"
        assert_status 126
        assert_output_has "the value of LC_NAME"
    done
}

@test "an admin learns an account's policy from the audit log" {
    managed_policy policy.d/home.conf <<<'sandbox = { filesystem = { privateHome = false; }; };'
    as_account agent mkdir -p out .ssh
    run A -c 'touch ~/out/f'
    assert_output_has 'ask an admin to add "/home/agent/out" to filesystem.allowWrite'
    not A -c 'curl -fs http://no.test/ || touch ~/.ssh/x'
    not A -c 'touch ~/.ssh/x'
    run as_account agent sbxctl learn
    assert_output_has "ask an admin"

    snippet=$(as_root sbxctl learn)
    assert_equal "$(grep -o '".*"' <<<"$snippet" | xargs)" "agent ~/out no.test:80"
    managed_policy policy.d/learnt.conf <<<"$snippet"
    A -c 'touch ~/out/f && curl -fs http://no.test/'
}
