#!/usr/bin/env bats
# The guard makes commands' file calls just as the kernel would, and lends them no right of its own.

load helpers

CASES=$BATS_TEST_DIRNAME/guard/cases.py

# as_plain CASE: it prints the same with no sandbox and in one. Leaves that in $output.
as_plain() {
    mkdir "$OUTSIDE/$1" "$1"
    local plain
    plain=$(cd "$OUTSIDE/$1" && python3 -B "$CASES" "$1")
    run S 'cd "$1" && exec python3 -B "$0" "$1"' "$CASES" "$1"
    assert_success
    assert_output "$plain"
}

the_guard() {
    pgrep -nx sbxsh-guard
}

@test "random file calls give the same results, errors and tree with the guard as without" {
    local calls=(python3 -B "$BATS_TEST_DIRNAME/guard/random_calls.py")
    local rounds=("${GUARD_SEED:-1}" "${GUARD_ROUNDS:-60}")
    if sbxctl doctor | grep -q 'Landlock ABI 2'; then
        export OLD_LANDLOCK=1
    fi
    # Else a folder that cannot be searched could not be moved, as it might be one of git's.
    sandbox '{"filesystem": {"unprotect": ["./guard"]}}'
    # The paths have the same length, since some calls go up to PATH_MAX.
    "${calls[@]}" plain "${rounds[@]}" | cat >"$OUTSIDE/plain"
    S '"$@"' calls "${calls[@]}" guard "${rounds[@]}" | cat >"$OUTSIDE/guard"
    diff "$OUTSIDE"/{plain,guard} | head -n 80 >"$OUTSIDE/differences"
    assert_file "$OUTSIDE/differences" ""
    for result in 0 EACCES EEXIST EINVAL EISDIR ELOOP ENAMETOOLONG ENOENT ENOTDIR ENOTEMPTY EPERM EXDEV; do
        grep -q ") $result$" "$OUTSIDE/guard" || fail "no call gave $result"
    done
}

@test "threads that swap paths, links, folders and descriptors get no protected name written" {
    local race=$BATS_TEST_DIRNAME/guard/race.py
    look() {
        stat -c '%n %a %h %s' kept .git/hooks .git/hooks/* .mcp.json 2>/dev/null
    }
    echo text >kept
    cp -a . "$OUTSIDE/plain"
    before=$(look) || true
    sandbox '{"filesystem": {"denyWrite": ["./kept"]}}'
    run --separate-stderr S 'python3 -B "$0" "$1"' "$race" "${GUARD_SECONDS:-2}"
    assert_success
    end_sessions
    diff <(echo "$before") <(look)
    cd "$OUTSIDE/plain"
    python3 -B "$race" 0.3
    assert_exists .git/hooks/pre-commit
    assert_exists .mcp.json
}

@test "a protected file's mode, owner, times, attributes and flags stay as they are" {
    echo text | tee kept >free
    sandbox '{"filesystem": {"denyWrite": ["./kept"]}}'
    run --separate-stderr S 'python3 -B "$0" attributes free' "$CASES"
    assert_equal "${output% of *}" "${output#* of }"
    run --separate-stderr S 'python3 -B "$0" attributes kept' "$CASES"
    assert_equal "${output% of *}" 0
    assert_file kept text
}

@test "a caller with no descriptor to spare makes and truncates nothing" {
    as_plain full_table
    assert_output_has "EMFILE EMFILE EMFILE"
}

@test "a program can be run as soon as it is written" {
    as_plain run_at_once
    assert_output ran
}

@test "a lock on a new file ends when its maker closes it" {
    as_plain lock_at_once
    assert_output 600
}

@test "a writer that waits at a FIFO takes signals, and holds up no other call" {
    as_plain fifo
    assert_output_has $'ENXIO\nEINTR'
}

@test "a writer that waits for a lease takes signals, and holds up no other call" {
    as_plain lease
    assert_output $'True\nNone\nEAGAIN\nEINTR EINTR\n3 True'
}

@test "a command gets no delegation, with which it could hold up every change" {
    [[ $(python3 -B "$CASES" delegation) == ok ]] || skip "this kernel gives no delegations"
    run S 'python3 -B "$0" delegation' "$CASES"
    assert_output EINVAL
}

@test "no change is made twice under a storm of signals, and no descriptor is left over" {
    as_plain storm
    assert_output_has "[] "
}

@test "where Landlock fences sockets, no signal fails a connect to an IPv4 address" {
    [[ $(sbxctl doctor) =~ Landlock\ ABI\ (9|[1-9][0-9]) ]] || skip "this Landlock does not"
    as_plain connect_in_storm
    assert_output "{'ok'}"
}

@test "a hundred calls that sleep hold up no other" {
    as_plain sleepers
    assert_output 100
}

@test "a process that is not dumpable can change files" {
    as_plain undumpable
    assert_output_has 0o100640
}

@test "threads that write at once each have their own current folder and umask" {
    as_plain threads
    assert_output_has "27 300 {'0o100640'}"
}

@test "files can be changed deeper than a path can reach" {
    as_plain deep
    assert_output "ok ok ok ok []"
}

@test "a change below an endless path is refused, and costs the guard little memory" {
    keep_session
    run --separate-stderr S 'cd /tmp && python3 -B "$0" endless' "$CASES"
    assert_output $'ok\nENAMETOOLONG'
    (($(awk '/VmHWM/ { print $2 }' "/proc/$(the_guard)/status") < 100 * 1024))
}

@test "files with no name can be linked and opened again, also through another process" {
    as_plain nameless
    assert_output_has "('named', 4)"
}

@test "a command's own Landlock rules hold, also for its children and in layers" {
    as_plain own_landlock
    assert_output_has $'ok ok EACCES\nEACCES\na\nb\nEACCES ok EACCES\nEACCES\nb\n'
}

@test "short programs that each confine themselves can follow one another at full speed" {
    as_plain many_landlocks
    assert_output 0
}

@test "chown to root fails with EPERM, so fakeroot can unpack an archive" {
    tar --owner=0 --group=42 -cf "$OUTSIDE/some.tar" README.md
    run S 'chown root README.md'
    assert_output_has "Operation not permitted"
    run S 'mkdir out && fakeroot sh -c "tar -xf $0 -C out && stat -c %u:%g out/README.md"' "$OUTSIDE/some.tar"
    assert_success
    assert_output 0:42
}

@test "a file can be given to one of the account's other groups, unless it is protected or read-only" {
    touch free kept "$OUTSIDE/far"
    sandbox '{"filesystem": {"denyWrite": ["./kept"]}}'
    as_root setpriv --reuid "$UID" --regid "$(id -g)" --groups 4242 env HOME="$HOME" \
        sbxsh --isolated --settings "$SETTINGS" -c \
        'for group in 4242 4243; do for file; do chgrp "$group" "$file" && echo "$group $file"; done; done; true' \
        - free kept "$OUTSIDE/far" >"$OUTSIDE/changed"
    assert_file "$OUTSIDE/changed" "4242 free"
    assert_equal "$(stat -c %g free kept "$OUTSIDE/far" | xargs)" "4242 $(id -g) $(id -g)"
}

@test "in a folder that an ACL shares with others, files are copied and edited with their ACLs" {
    local work='mkdir a && echo text >a/file && python3 -B "$0" give_acl a/file access 4000:4 4001:6 &&
        cp -a a b && sed -i s/text/more/ a/file && cp -p a/file "$(mktemp -p "$1")"'
    for folder in shared "$OUTSIDE/shared"; do
        mkdir "$folder"
        python3 -B "$CASES" give_acl "$folder" default 4000:7 4001:5
    done
    (cd "$OUTSIDE/shared" && bash -c "$work" "$CASES" "$OUTSIDE")
    run S "cd shared && $work" "$CASES" /tmp
    assert_success
    assert_output ok
    assert_equal "$(cd shared && python3 -B "$CASES" show_acls a {a,b}/file)" \
        "$(cd "$OUTSIDE/shared" && python3 -B "$CASES" show_acls a {a,b}/file)"
}

@test "a file that is edited or copied keeps the users of its ACL, whoever its folder's names" {
    local work='sed -i s/text/more/ file && cp -p file copy && cp -p file shared'
    for folder in "$OUTSIDE" "$REPO"; do
        cd "$folder"
        mkdir shared
        echo text >file
        python3 -B "$CASES" give_acl shared default 4000:4
        python3 -B "$CASES" give_acl file access 4001:6
    done
    (cd "$OUTSIDE" && bash -c "$work")
    S "$work"
    assert_equal "$(python3 -B "$CASES" show_acls file copy shared/file)" \
        "$(cd "$OUTSIDE" && python3 -B "$CASES" show_acls file copy shared/file)"
}

@test "a file keeps the users of its ACL when it is edited or copied under a lock" {
    echo text >file
    python3 -B "$CASES" give_acl file access 4001:6
    wanted=$(python3 -B "$CASES" show_acls file | cut -d ' ' -f 2-)
    S 'cp -p file copy && flock copy cp -p file copy && flock file sed -i s/text/more/ file'
    for path in file copy; do
        assert_equal "$(python3 -B "$CASES" show_acls "$path" | cut -d ' ' -f 2-)" "$wanted"
    done
}

@test "a copy whose original is not known gives no rights to anyone whom that did not" {
    mkdir shared folder
    touch file alike
    python3 -B "$CASES" give_acl shared default 4000:7
    for path in folder file; do
        python3 -B "$CASES" give_acl "$path" access 4001:4
    done
    python3 -B "$CASES" give_acl alike access 4000:4
    S 'cp -a folder shared 9<alike && python3 -c "import shutil; shutil.copy2(\"file\", \"shared\")" 3<alike &&
        cp -p file shared/second 4<alike && cp -p file shared/known <alike 9<alike'
    # The group keeps only what 4001 had, who may be in it.
    for copy in folder file second; do
        assert_equal "$(python3 -B "$CASES" show_acls "shared/$copy" | grep access | cut -d ' ' -f 3-)" \
            "(1, 7, -1) (4, 4, -1) (16, 7, -1) (32, 4, -1)"
    done
    run python3 -B "$CASES" show_acls shared/known
    assert_output_has "(2, 4, 4001)"
}

@test "a copy fails where its ACL would let in one that was kept out" {
    mkdir open closed private masked
    python3 -B "$CASES" give_acl open access 4001:4
    python3 -B "$CASES" give_acl closed access 4001:1
    python3 -B "$CASES" give_acl private access 4001:0
    python3 -B "$CASES" give_acl masked access 4001:4
    chmod o= private
    chmod g=x masked
    local copy='import shutil, sys; shutil.copytree(*sys.argv[1:])'
    S 'cp -a open open.1 && python3 -c "$0" open open.2' "$copy"
    for folder in closed private masked; do
        not S 'cp -a "$0" "$0.1"' "$folder"
        not S 'python3 -c "$0" "$1" "$1.2"' "$copy" "$folder"
    done
}

@test "an ACL whose first entry is not the owner's is refused, as the guard judges that one" {
    as_plain misplaced_acl
    assert_output "ok EINVAL 0o774"
}

@test "a change to another user or group fails with EPERM" {
    as_plain other_ids
    assert_output "EPERM EPERM EPERM ok ok"
}

@test "the guard writes through no descriptor of a folder outside the view" {
    mkdir "$OUTSIDE/folder"
    background python3 -B "$CASES" lend "$OUTSIDE/lender" "$OUTSIDE/folder" >"$OUTSIDE/log"
    wait_for grep -q ready "$OUTSIDE/log"
    echo text >"$OUTSIDE/folder/old"
    sandbox '{"network": {"allowUnixSockets": ["'"$OUTSIDE"'/lender"]}}'
    run --separate-stderr S 'python3 -B "$0" borrow "$1"' "$CASES" "$OUTSIDE/lender"
    assert_output "EACCES EACCES EACCES EACCES EACCES"
    assert_equal "$(python3 -B "$CASES" borrow "$OUTSIDE/lender")" "ok ok ok ok ok"
}

@test "a descriptor from outside changes no mode or time in a read-only place, unless it writes" {
    mkdir -m 700 "$OUTSIDE/folder" folder
    background python3 -B "$CASES" lend "$OUTSIDE/far" "$OUTSIDE/folder" >"$OUTSIDE/far.log"
    background python3 -B "$CASES" lend "$OUTSIDE/near" folder >"$OUTSIDE/near.log"
    wait_for grep -q ready "$OUTSIDE/far.log"
    wait_for grep -q ready "$OUTSIDE/near.log"
    sandbox '{"network": {"allowUnixSockets": ["'"$OUTSIDE"'/far", "'"$OUTSIDE"'/near"]}}'
    run --separate-stderr S 'for lender; do python3 -B "$0" alter_borrowed "$lender"; done' \
        "$CASES" "$OUTSIDE"/{near,far}
    assert_output $'ok ok ok ok\nEROFS EROFS EROFS EROFS'
    # With its name gone, the input cannot be opened again inside.
    install -m 600 /dev/null "$OUTSIDE/input"
    ln "$OUTSIDE"/{input,link}
    exec 5<"$OUTSIDE/link"
    rm "$OUTSIDE/link"
    S 'chmod 666 /dev/fd/5; chmod 640 /dev/stdout' >"$OUTSIDE/output"
    assert_equal "$(stat -c %a "$OUTSIDE"/{folder,input,output} | xargs)" "700 600 640"
}

@test "the guard follows no link in /proc that the command could not" {
    local write='for link in /proc/$1/cwd$PWD /proc/$1/root$PWD; do mkdir $link/$1 && echo made; done'
    run --separate-stderr S 'env -C / sleep 99 >/dev/null &
        until [[ /proc/$!/cwd -ef / ]]; do sleep 0.01; done; bash -c "$0" - $!; kill $!' "$write"
    assert_output made
    run --separate-stderr S 'bash -c "$0" - $PPID; bash -c "$0" - 1' "$write"
    assert_output ""
}

@test "the guard opens no FIFO of the host's, and no file that is passed for reading" {
    mkfifo own "$OUTSIDE/hosts"
    echo text >"$OUTSIDE/input"
    S ': <>own'
    run S ': <>"$0"' "$OUTSIDE/hosts"
    assert_ran_and_failed
    run S 'echo more >/dev/stdin || truncate -s 0 /dev/stdin || python3 -c "import os; os.truncate(\"/dev/stdin\", 0)"' <"$OUTSIDE/input"
    assert_ran_and_failed
    assert_file "$OUTSIDE/input" text
    S 'echo more >/dev/stdout' >"$OUTSIDE/input"
    assert_file "$OUTSIDE/input" more
}

@test "the guard is a process of its own, with a filter and no right to others' files" {
    keep_session
    S ': >file'
    for task in /proc/"$(the_guard)"/task/*; do
        assert_has "$(<"$task/status")" $'NoNewPrivs:\t1\nSeccomp:\t2'
        # CAP_SYS_PTRACE, and where it guards sockets CAP_SYS_ADMIN and CAP_NET_ADMIN.
        (((0x$(awk '/CapPrm/ { print $2 }' "$task/status") & ~0x281000) == 0))
    done
    assert_equal "$(as_root readlink "/proc/$(the_guard)/ns/mnt")" "$(S 'readlink /proc/self/ns/mnt')"
}

@test "once the guard has died, nothing is written" {
    background S ': >before; until [[ -e go ]]; do sleep 0.01; done; : >after'
    wait_for test -e before
    guard=$(the_guard)
    kill -KILL "$guard"
    wait_for gone "$guard"
    touch go
    not wait "$PID"
    refute_exists after
}
