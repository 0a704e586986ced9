#!/usr/bin/env bats
# Accounts from Debian's slapd, by sssd, on the throw-away host's loopback. Each test goes on from
# the one before.

load helpers
load managed/helpers

DIRECTORY=/run/directory

# usage: person NAME UID GID SHELL
person() {
    printf '%s\n' "dn: uid=$1,dc=test" "objectClass: account" "objectClass: posixAccount" "uid: $1" \
        "cn: $1" "uidNumber: $2" "gidNumber: $3" "homeDirectory: /home/directory/$1" "loginShell: $4" ""
    add_ssh_alias "$1"
}

entries() {
    printf '%s\n' "dn: dc=test" "objectClass: domain" "dc: test" "" \
        "dn: cn=staff9,dc=test" "objectClass: posixGroup" "cn: staff9" "gidNumber: 20000" "" \
        "dn: cn=bots,dc=test" "objectClass: posixGroup" "cn: bots" "gidNumber: 20001" "memberUid: listed" ""
    person listed 20010 20000 /usr/bin/sbxsh
    # The directory lists no group's members by their primary group.
    person hidden 20011 20001 /usr/bin/sbxsh
    person bashful 20012 20001 /bin/bash
    person stranger 20013 20000 /usr/bin/sbxsh
    person ordinary 20014 20000 /bin/bash
}

start_directory() {
    as_root mkdir -p "$DIRECTORY/data" /var/lib/sss/{db,mc,pipes/private,pubconf} /var/log/sssd
    printf '%s\n' "include /etc/ldap/schema/"{core,cosine,nis}.schema "moduleload /usr/lib/ldap/back_mdb.so" \
        "pidfile $DIRECTORY/pid" "database mdb" "suffix dc=test" "directory $DIRECTORY/data" |
        as_root tee "$DIRECTORY/slapd.conf" >/dev/null
    entries | as_root slapadd -q -f "$DIRECTORY/slapd.conf"
    as_root slapd -f "$DIRECTORY/slapd.conf" -h ldap://127.0.0.1/ &>/dev/null 3>&-
    printf '%s\n' "[sssd]" "services = nss" "domains = test" "[domain/test]" "id_provider = ldap" \
        "auth_provider = none" "ldap_uri = ldap://127.0.0.1/" "ldap_search_base = dc=test" \
        "ldap_id_use_start_tls = false" "case_sensitive = false" |
        as_root install -D -m 600 /dev/stdin /etc/sssd/sssd.conf
    as_root sed -Ei '/^(passwd|group):/ s/$/ sss/' /etc/nsswitch.conf
    as_root sssd --daemon --logger=files </dev/null &>/dev/null 3>&-
    wait_for getent passwd ordinary
}

setup_file() {
    guest_install openssh-server
    guest_unpack slapd sssd-ldap
    make_client_key
    start_directory
    # In the place of sssd's own module: pam_unix knows no account without a shadow entry.
    as_root install -m 644 /dev/stdin /usr/share/pam-configs/directory <<<$'Name: directory\nDefault: yes
Priority: 100\nAccount-Type: Primary\nAccount:\n\t[success=end default=ignore]\tpam_succeed_if.so uid >= 20000'
    as_root pam-auth-update --package
    as_root install -m 644 "$SSH_KEY.pub" /etc/ssh/everyones_key
    sshd_setting keys <<<"AuthorizedKeysFile /etc/ssh/everyones_key"
    sshd_start
}

teardown_file() {
    as_root cat "$DIRECTORY/pid" /run/sssd.pid | xargs as_root kill
}

forwards() {
    ssh -o LogLevel=INFO -W ok.test:7 "$1" </dev/null
}

@test "doctor asks for enroll --host where accounts come from a directory" {
    assert_has "$(as_root sbxctl doctor)" "remedy: sbxctl enroll --host"
    as_root sbxctl enroll --host
    refute_has "$(as_root sbxctl doctor)" "enroll --host"
}

@test "a directory's account whose shell is sbxsh is refused by a host that has not enrolled it" {
    forwards ordinary
    run forwards stranger
    assert_status 255
    assert_output_has "this host has not enrolled it"
    not ssh stranger true
    run as_root setpriv --reuid stranger --regid staff9 --clear-groups env SHELL=/usr/bin/sbxsh sbxsh -c true
    assert_status 126
}

@test "a group's members get a home and are confined, also those that the directory does not list" {
    as_root sbxctl enroll --group bots
    daemon_start
    assert_equal "$(sbxctl accounts --json | jq -r .account)" listed
    for name in listed hidden; do
        ssh $name 'touch work/made && sbxctl status && ! curl -fsS http://no.test/'
        assert_equal "$(as_root stat -c '%U %a' /home/directory/$name{,/work/made} | xargs)" "$name 700 $name 644"
        not forwards $name
        audit_has "\"command\",\"account\":\"$name\""
    done
    assert_heard_nothing no.test
    not ssh -l HIDDEN hidden true
    not forwards stranger
    forwards ordinary
}

@test "a member with another shell in the directory cannot log in, and is told why" {
    run forwards bashful
    assert_status 255
    assert_output_has "set its shell to /usr/bin/sbxsh there"
    refute_exists /home/directory/bashful
}

@test "once the group is released its members are refused, as their shell is still sbxsh" {
    as_root sbxctl unenroll --host
    as_root sbxctl unenroll --group bots
    assert_equal "$(sbxctl accounts)" ""
    not forwards hidden
    not ssh listed true
    forwards ordinary
}
