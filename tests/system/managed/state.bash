# For tests that look at the host's own files, or spoil them.

# All that enrolment may change, as text. Backups such as /etc/passwd- are the system's own affair.
system_state() {
    as_root find /etc/{passwd,group,shadow,gshadow,shells,pam.d,ssh,systemd/system} \
        /usr/share/pam-configs /var/lib/pam /home/*/work -type f -exec cksum {} + \
        -o -type l -print 2>/dev/null | sort
    ls /var/lib/sbxsh/enrolled 2>/dev/null || true
}

remember_state() {
    STATE=$(system_state)
}

assert_state_kept() {
    diff <(echo "$STATE") <(system_state)
}

shell_of() {
    getent passwd "$1" | cut -d : -f 7
}

sshd_value() {
    as_root sshd -T -C "user=$1" | sed -n "s/^$2 //p"
}

# usage: keep PATH... Teardown puts each back as it is now.
keep() {
    local path copy
    for path; do
        copy=$(mktemp -u "$TEST_FOLDER/kept.XXXXXX")
        as_root cp -a "$path" "$copy"
        at_teardown as_root mv -T "$copy" "$path"
        at_teardown as_root rm -rf "$path"
    done
}

# usage: set_aside PATH. It is gone until teardown.
set_aside() {
    keep "$1"
    as_root rm -r "$1"
}

# usage: wrap PROGRAM. Until teardown, the script on stdin runs in its place, with it in $REAL.
wrap() {
    local path
    path=$(type -P "$1")
    keep "$path"
    as_root cp -a "$path" "$path.real"
    { echo -e "#!/bin/bash\nREAL=$path.real" && cat; } | as_root install /dev/stdin "$path"
}
