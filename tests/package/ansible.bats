#!/usr/bin/env bats
# The Ansible role, run over ssh against this host. Each test goes on from the one before.

load ../system/helpers
load ../system/managed/helpers
load ../system/managed/state
load helpers

FLEET=/home/$TEST_USER/fleet

setup_file() {
    forget_installation
    guest_install openssh-server sudo
    make_account admin
    as_root install -m 440 /dev/stdin /etc/sudoers.d/admin <<<"admin ALL=(ALL) NOPASSWD: ALL"
    as_root groupadd bots
    make_account bot --groups bots
    add_ssh_alias agent
    sshd_start
    dpkg-deb --extract "$PACKAGE" "$FLEET"
    cd "$FLEET" || return
    cp "$SSH_KEY.pub" agent.pub
    cp "$PACKAGE" sbxsh.deb
    echo 'sandbox = { workspaces = [ "~/work" ]; };' >policy.conf
    echo 'sandbox = { network = { allowedDomains = [ "{{ allowed }}" ]; }; };' >hosts.conf.j2
    cat >site.yml <<'EOF'
- hosts: all
  become: true
  gather_facts: false
  roles:
    - role: sbxsh
      sbxsh_package: sbxsh.deb
      sbxsh_policy: policy.conf
      sbxsh_policy_d: "{{ extras | default(['hosts.conf.j2']) }}"
      sbxsh_groups:
        - {name: bots}
      sbxsh_accounts:
        - name: agent
          ssh_keys: ["{{ lookup('file', 'agent.pub') }}"]
          enrolled: "{{ confined | default(true) }}"
        - {name: person, keep_shell: true}
        - {name: never-here, enrolled: false}
EOF
}

play() {
    ANSIBLE_ROLES_PATH=$FLEET/usr/share/sbxsh/ansible/roles ANSIBLE_PIPELINING=1 \
        ANSIBLE_SSH_ARGS="-o ControlMaster=no" ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3 \
        ansible-playbook --inventory admin, -e allowed=ok.test "$@" "$FLEET/site.yml" </dev/null 2>&1 3>&- | cat
    return "${PIPESTATUS[0]}"
}

@test "a dry run on a new host changes nothing" {
    remember_state
    play --check
    assert_state_kept
    refute_exists /usr/bin/sbxsh
}

@test "the role takes a new host to a confined ssh account, and a second run changes nothing" {
    at_teardown as_root cp -a /etc/sbxsh /etc/sbxsh.kept
    play
    run H 'touch work/made; touch escaped; curl -fsS http://ok.test/ http://no.test/'
    assert_output_has "hello from ok.test"
    assert_heard_nothing no.test
    assert_exists /home/agent/work/made
    refute_exists /home/agent/escaped
    assert_has "$(<"/var/lib/sbxsh/enrolled/$(id -u person)")" keep-shell
    assert_equal "$(shell_of bot)" /usr/bin/sbxsh
    run play
    assert_success
    assert_output_has " changed=0 "
}

@test "one bad file keeps the whole policy from being shipped" {
    as_root cp -a /etc/sbxsh.kept /etc/sbxsh
    echo 'sandbox = { network = { allowedDomains = 7; }; };' >"$FLEET/typo.conf"
    run play -e allowed=no.test -e '{"extras": ["hosts.conf.j2", "typo.conf"]}'
    assert_failure
    assert_output_has "typo.conf:1"
    diff -r /etc/sbxsh.kept /etc/sbxsh
}

@test "only a shipped file that leaves the list is removed, and an account can be unenrolled" {
    as_root cp -a /etc/sbxsh.kept /etc/sbxsh
    as_root tee /etc/sbxsh/policy.d/{approved,local}.conf <<<'accounts = ();'
    play -e '{"extras": [], "confined": false}'
    assert_equal "$(ls /etc/sbxsh/policy.d)" $'approved.conf\nlocal.conf'
    assert_equal "$(shell_of agent)" /bin/sh
}
