#!/usr/bin/env bats
# sbxctl history, diff and undo. undo_property.bats has the random cases.

load helpers

STORES=.local/state/sbxsh/history

# All names with their type, mode and content, and the times of files.
tree() {
    find . -type f -printf '%p %m %T@ %n\n' -o -printf '%p %y %m %l\n' | sort
    find . -type f -readable -exec md5sum {} + | sort
}

# id_of TEXT: the newest step whose command holds the text.
id_of() {
    sbxctl history --json | grep -F -- "$1" | head -n 1 | cut -d '"' -f 4
}

# The guard locks a journal until it has sealed each file in it.
journals_are_closed() {
    for journal in ~/"$STORES"/*/*.journal; do
        flock --nonblock --shared "$journal" true || return
    done
}

# trace_guard STRACE_OPTION...
trace_guard() {
    keep_session
    background as_root strace -fo "$OUTSIDE/calls" -p "$(pgrep -nx sbxsh-guard)" "$@" 2>"$OUTSIDE/said"
    at_teardown end_sessions
    wait_for grep -q attached "$OUTSIDE/said"
}

add_hook() {
    git config core.editor my-editor
    printf '#!/bin/sh\n' | install -m 755 /dev/stdin .git/hooks/pre-commit
}

@test "a removed repository comes back whole, with its hooks and ignored files" {
    make_repo inner
    (cd inner && add_hook)
    mkdir -p build/deep empty
    echo build >.gitignore
    echo object >build/deep/a.o
    ln -s README.md link
    ln build/deep/a.o build/b.o
    chmod 555 build/deep
    before=$(tree)
    S 'chmod -R u+w build; rm -rf .git .gitignore *' || true
    refute_exists inner
    refute_exists .git/objects
    run sbxctl undo
    assert_success
    assert_equal "$(tree)" "$before"
    git fsck
}

@test "an agent takes back its own mistake from inside" {
    make_repo inner
    (cd inner && add_hook)
    before=$(tree)
    S 'rm -rf .git inner README.md' || true
    run S 'sbxctl history; sbxctl diff; sbxctl undo'
    assert_success
    assert_output_has 'rm -rf .git inner README.md'
    assert_output_has '-A scratch repository.'
    assert_equal "$(tree)" "$before"
}

@test "git's own work is undone: a commit, a setting and a new repository" {
    before=$(tree)
    S 'echo new >file && git add file && git commit -qm new && git config user.name Other && git init -q inner'
    run sbxctl undo
    assert_success
    assert_equal "$(tree)" "$before"
}

@test "a person's git status does not keep the index from being undone" {
    refresh() {
        touch -d "@$((++seconds))" other
        git status >/dev/null
    }
    for version in 2 4; do
        echo "$version" >other && git add other && git commit -qm other
        git update-index --index-version "$version" --untracked-cache
        before=$(git ls-files --stage)
        S "echo $version >>README.md; git commit -qam agent$version"
        refresh
        sbxctl undo
        assert_equal "$(git ls-files --stage)" "$before"
        refresh
        sbxctl undo
        assert_equal "$(git log -1 --format=%s; git status --short)" "agent$version"
    done
}

@test "git status between two steps is no change to the index, but staging is" {
    before=$(git ls-files --stage)
    S 'echo one >one; git add one'
    touch -d @1 README.md && git status
    S 'echo two >two; git add two'
    sbxctl undo --since 1h
    assert_equal "$(git ls-files --stage)" "$before"
    for change in 'add mine' 'update-index --chmod=+x README.md' 'update-index --skip-worktree README.md'; do
        S "echo $change >>one; git add one"
        touch mine
        eval "git $change"
        run sbxctl undo
        assert_output_has 'left .git/index alone'
        git fsck
    done
}

@test "an undo leaves the objects that a later commit or branch needs" {
    for later in 'branch saved' 'commit -qm mine --allow-empty'; do
        S "echo $later >>README.md; git commit -qam agent"
        eval "git $later"
        run sbxctl undo
        git fsck
        assert_output_has 'the new objects in .git stay'
        assert_file README.md 'A scratch repository.'
    done
}

@test "a repository that was renamed goes back" {
    make_repo inner
    (cd inner && add_hook)
    before=$(tree)
    S 'mv inner other && mv other/.git other/junk'
    run sbxctl undo
    assert_success
    assert_equal "$(tree)" "$before"
}

@test "files and folders that were shut to their owner come back" {
    mkdir -p a/b
    echo kept >a/b/file
    before=$(tree)
    S 'echo more >>a/b/file; chmod 0 a/b/file a/b a README.md; rm -f README.md'
    run sbxctl undo
    assert_success
    assert_equal "$(tree)" "$before"
}

@test "history lists the steps that changed files, newest first, with the ids of the log" {
    S 'echo one >first'
    S 'cat first; touch temporary; rm temporary; rmdir .git' || true
    S 'rm first; echo more >>README.md'
    run sbxctl history --json
    assert_equal "${#lines[@]}" 2
    assert_has "${lines[0]}" '"created":[],"changed":["README.md"],"removed":["first"]'
    assert_has "${lines[1]}" '"command":"echo one >first","created":["first"]'
    assert_has "$(sbxctl log --step "$(id_of 'echo one')")" 'echo one >first'
}

@test "each shell that a harness inside starts is a step" {
    S "python3 -c 'import os; os.system(\"echo 1 >\" + \"one\"); os.system(\"echo 2 >\" + \"two\")'"
    sbxctl undo "$(id_of 'echo 1 >one')"
    refute_exists one
    assert_file two 2
}

@test "a person's edit is told from a running harness's write" {
    mkfifo "$REPO/go"
    background S 'echo agent >file; echo agent >other; read -r <go'
    wait_for test -s other
    wait_for sh -c 'sbxctl diff | grep -q "^+agent"'
    wait_for journals_are_closed
    echo person >>file
    run sbxctl undo
    assert_output_has 'left file alone'
    assert_file file $'agent\nperson'
    refute_exists other
}

@test "a file that a person has changed since is left and named, unless forced, and then is kept" {
    S 'echo agent >README.md; echo agent >new'
    id=$(id_of agent)
    touch -r README.md "$OUTSIDE/time"
    echo human >README.md
    touch -r "$OUTSIDE/time" README.md
    run sbxctl undo
    assert_status 1
    assert_output_has 'left README.md alone: it has changed since'
    assert_file README.md human
    refute_exists new
    sbxctl undo "$id" --force
    assert_file README.md 'A scratch repository.'
    sbxctl undo
    assert_file README.md human
}

@test "chosen paths are undone, and no others" {
    mkdir src
    echo a >src/a
    echo b >src/b
    S 'mv src lib; echo agent >README.md'
    S 'echo later >later'
    sbxctl undo src/a
    assert_file src/a a
    refute_exists src/b
    assert_file lib/a a
    assert_file README.md agent
    (cd lib && sbxctl undo ../README.md)
    assert_file README.md 'A scratch repository.'
    assert_file later later
}

@test "a chosen path that a rename led to goes back to its old name, and does not just go" {
    mkdir src
    echo a >src/a
    echo b >src/b
    S 'mv README.md moved; mv src lib'
    id=$(id_of 'mv README')
    echo mine >lib/mine
    sbxctl undo "$id" moved lib/a
    assert_file README.md 'A scratch repository.'
    assert_file src/a a
    refute_exists moved
    refute_exists lib/a
    assert_file lib/b b
    sbxctl undo
    sbxctl undo "$id" lib
    assert_file src/mine mine
    refute_exists lib
}

@test "a file that was renamed and also written goes back when its new name is chosen" {
    mkdir src
    echo a >src/a
    before=$(tree)
    for change in 'mv README.md moved; echo more >>moved' 'sed -i s/A/The/ README.md; mv README.md moved' \
        'mv README.md moved; sed -i s/A/The/ moved' 'mv src/a moved; echo more >>moved; rmdir src'; do
        S "$change"
        sbxctl undo moved
        assert_equal "$(tree)" "$before"
    done
}

@test "a person's edit right after a call is theirs, though the guard is slow to let go of the file" {
    trace_guard -e trace=ioctl -e inject=ioctl:delay_exit=200000
    S 'echo agent >new'
    echo person >>new
    wait_for journals_are_closed
    run sbxctl undo
    assert_file new $'agent\nperson'
}

@test "a person's save is not the command's, though that has the file open" {
    mkfifo go
    background S 'exec 3>>README.md 4>new; echo agent >&3; echo agent >&4; echo >other; read -r <go'
    wait_for test -s other
    wait_for sh -c 'sbxctl diff | grep -q other'
    sed -i s/agent/person/ README.md new
    echo >go
    wait "$PID"
    run sbxctl undo
    assert_output_has 'left README.md alone'
    assert_file new person
    refute_exists other
}

@test "what a person's program writes to a file that it had open all along stays" {
    exec 7>>README.md
    S 'echo agent >>README.md' 7>&-
    echo person >&7
    exec 7>&-
    run sbxctl undo
    assert_output_has 'left README.md alone'
    grep -q person README.md
}

@test "a file that a person saves during an undo is left alone, even with an old time" {
    S 'echo agent | tee README.md >other; mkdir first'
    echo person >"$OUTSIDE/old"
    touch -d @1000 "$OUTSIDE/old"
    # The undo removes the folder first, as the step made it last.
    background strace -qqo "$OUTSIDE/calls" -e trace=unlinkat \
        -e inject=unlinkat:signal=STOP:when=1 sbxctl undo
    wait_for grep -qs SIGSTOP "$OUTSIDE/calls"
    sleep 0.02 # past a tick of the clock that files go by
    echo person >>README.md
    mv "$OUTSIDE/old" other
    ended() { ! pkill -CONT -P "$PID"; }
    wait_for ended
    grep -q person README.md
    assert_file other person
}

@test "a person's file that an agent's --force replaces is not evicted by its builds" {
    sandbox '{"undo": {"maxSize": "1M"}}'
    S 'echo agent >README.md'
    echo person >README.md
    S 'sbxctl undo --force'
    id=$(id_of 'sbxctl undo')
    S 'echo 1 >out'
    for _ in {1..7}; do S 'head -c 200K /dev/urandom >out'; done
    sbxctl undo "$id"
    assert_file README.md person
}

@test "a removed hard link comes back as a link" {
    mkdir deep
    ln README.md deep/link
    for change in 'rm README.md' 'mkdir new; ln README.md new/link; rm README.md; touch new/file'; do
        S "$change"
        sbxctl undo
        [[ README.md -ef deep/link ]]
    done
}

@test "a hard link that was removed and made again stays" {
    ln README.md link
    echo one >single
    before=$(tree)
    for change in 'rm link; ln README.md link' 'ln single spare; rm single; ln spare single; rm spare'; do
        S "$change; touch new"
        sbxctl undo
        assert_equal "$(tree)" "$before"
    done
}

@test "a removed hard link comes back as a copy if its other name is hidden now" {
    echo plain >key
    ln key link
    S 'rm link'
    mkdir -p ~/.claude
    echo "{\"sandbox\": {\"filesystem\": {\"denyRead\": [\"$PWD/key\"]}}}" >~/.claude/settings.json
    run sbxctl undo
    assert_output_has 'link comes back as a copy'
    echo sesame >key
    assert_equal "$(S 'cat link')" plain
}

@test "a file that was written under two names is undone, at once or step by step" {
    before=$(tree)
    twice() {
        S 'echo 1 >>README.md; ln README.md link; echo 2 >>README.md; echo 3 >>link; rm link
           echo 4 >>README.md'
        first=$(id_of 'echo 1')
        S "$1"
    }
    twice 'echo 5 >>README.md'
    sbxctl undo --since 1h
    assert_equal "$(tree)" "$before"
    twice 'rm README.md'
    sbxctl undo
    sbxctl undo "$first"
    assert_equal "$(tree)" "$before"
    sbxctl undo --since 1h
    assert_equal "$(tree)" "$before"
}

@test "two files that were exchanged both stay if a person has changed one" {
    echo one >one
    echo two >two
    S 'python3 -c "import ctypes; ctypes.CDLL(None).renameat2(-100, b\"one\", -100, b\"two\", 2)"'
    echo person >>one
    before=$(tree)
    run sbxctl undo
    assert_status 1
    assert_equal "$(tree)" "$before"
}

@test "a removed folder comes back with its time and extended attributes" {
    mkdir -p a/b c
    touch a/b/file
    python3 -c 'import os; os.setxattr("a/b", "user.colour", b"blue")'
    touch -d @1000 a/b a c
    S 'rm -r a; touch c'
    assert_has "$(sbxctl history --json)" '"changed":["c"]'
    sbxctl undo
    assert_equal "$(stat -c %Y a/b a c | uniq)" 1000
    assert_equal "$(python3 -c 'import os; print(os.getxattr("a/b", "user.colour"))')" "b'blue'"
}

@test "a span of time is undone, and what came before it stays" {
    S 'echo 1 >file'
    start=$(date -u +%FT%T.%N)
    S 'echo 2 >file'
    S 'mv file moved'
    sbxctl undo --since "$start"
    assert_file file 1
    refute_exists moved
}

@test "an undo that is killed is finished by running it again" {
    mkdir many
    touch many/{1..30}
    before=$(tree)
    S 'mv README.md moved; rm -r many'
    for call in 4 15; do
        run strace -qqo /dev/null -e "inject=pwritev:signal=KILL:when=$call" sbxctl undo
        assert_status 137
    done
    sbxctl undo
    assert_equal "$(tree)" "$before"
}

@test "an undo that is killed ahead of a folder, or after a hard link, is finished by the next" {
    mkdir -p folder/deep
    echo one >edited && echo two >linked && ln linked twin
    before=$(tree)
    for call in mkdirat:{1..3} unlinkat:{1..3}; do
        S "rm -r linked folder; echo $call >>edited"
        id=$(id_of "$call")
        strace -qqo /dev/null -e "inject=${call%:*}:signal=KILL:when=${call#*:}" sbxctl undo "$id" ||
            sbxctl undo "$id"
        assert_equal "$(tree)" "$before"
    done
}

@test "an undo that is killed after a slow change is finished too" {
    mkdir folder
    echo old >folder/file
    before=$(tree)
    S 'rm -r folder'
    run strace -qqo /dev/null -e inject=linkat:delay_enter=400000 \
        -e inject=pwritev:signal=KILL:when=5 sbxctl undo
    assert_status 137
    assert_file folder/file old
    sbxctl undo
    assert_equal "$(tree)" "$before"
}

@test "an undo of chosen paths that is killed leaves nothing behind once it is finished" {
    mkdir src
    echo a >src/a
    before=$(tree)
    for call in 3 4 6; do
        S 'mv README.md moved; mv src lib'
        run strace -qqo /dev/null -e "inject=pwritev:signal=KILL:when=$call" sbxctl undo moved lib
        assert_status 137
        sbxctl undo moved lib
        assert_equal "$(tree)" "$before"
    done
}

@test "when a session is killed, a command's last write is told from a person's next" {
    mkfifo "$OUTSIDE/go"
    for victim in init guard session; do
        echo old | tee late >edited
        # shellcheck disable=SC2016
        background sh -c 'exec sbxsh -c "$0" 5<>"$1/go" >"$1/$2"' \
            'exec 3>late 4>edited; echo open; read -r <&5; echo agent >&3; read -r <&5' \
            "$OUTSIDE" "$victim"
        wait_for test -s "$OUTSIDE/$victim"
        supervisor=$(pgrep -nx sbxsh-session)
        init=$(pgrep -nx sbxsh-init)
        # A guard that is starved of time shows no sign of life.
        guard=$(pgrep -nx sbxsh-guard)
        kill -STOP "$guard"
        sleep 0.3
        echo >"$OUTSIDE/go"
        wait_for test -s late
        kill -KILL "$(pgrep -nx "sbxsh-$victim")"
        [[ $victim != session ]] || kill -CONT "$guard"
        wait_for gone "$supervisor"
        wait_for gone "$init"
        echo person >edited
        run sbxctl undo
        assert_file late old
        assert_file edited person
    done
}

@test "a session's end does not make a person's edit that of a session which was killed long before" {
    keep_session
    init=$(pgrep -nx sbxsh-init)
    supervisor=$(pgrep -nx sbxsh-session)
    background sbxsh --isolated -c 'exec 3>>README.md; echo agent >&3; sleep 1000'
    wait_for grep -q agent README.md
    pkill -KILL -nx sbxsh-init
    wait "$PID" || true
    wait_for journals_are_closed
    touch -d '1 minute ago' ~/$STORES/*/*.journal
    echo person >>README.md
    kill -KILL "$init"
    wait_for gone "$supervisor"
    run sbxctl undo
    grep -q person README.md
}

@test "extended attributes are undone" {
    attributes() {
        python3 -c 'import os
for f in "README.md", "folder": print([(n, os.getxattr(f, n)) for n in sorted(os.listxattr(f))])'
    }
    mkdir folder
    ln README.md link
    python3 -c 'import os; os.setxattr("README.md", "user.kept", b"\0\n")'
    before=$(attributes)
    S 'echo first >>README.md; python3 -c "import os
os.removexattr(\"README.md\", \"user.kept\")
for f in \"README.md\", \"folder\": os.setxattr(f, \"user.new\", b\"\")"; echo more >>README.md'
    after=$(attributes)
    sbxctl undo
    assert_equal "$(attributes)" "$before"
    sbxctl undo
    assert_equal "$(attributes)" "$after"
}

@test "extended attributes that a person has changed since are left and named, unless forced" {
    set='import os, sys; os.setxattr(sys.argv[1], "user." + sys.argv[2], b"")'
    names() { python3 -c 'import os, sys; print(*sorted(os.listxattr(sys.argv[1])))' "$1"; }
    mkdir folder
    touch linked
    ln linked twin
    for name in folder linked README.md; do
        S "python3 -c '$set' $name agent"
        id=$(id_of "$name agent")
        python3 -c "$set" "$name" person
        run sbxctl undo
        assert_output_has "left $name alone"
        assert_equal "$(names "$name")" 'user.agent user.person'
        sbxctl undo --force "$id"
        assert_equal "$(names "$name")" ''
    done
}

@test "a folder's ACL is undone after a chmod, and though a person has added a file" {
    # Takes the kind of ACL, and the account that it names.
    set='import os, struct, sys
entries = 1, 7, -1, 2, 5, int(sys.argv[2]), 4, 5, -1, 16, 5, -1, 32, 5, -1
os.setxattr("folder", "system.posix_acl_" + sys.argv[1], struct.pack("<I" + "HHi" * 5, 2, *entries))'
    mkdir -m 755 folder
    python3 -c "$set" default 0
    S "python3 -c '$set' access $UID; chmod 700 folder"
    touch folder/mine
    sbxctl undo
    assert_equal "$(stat -c %a folder)" 755
    assert_equal "$(python3 -c 'import os; print(*os.listxattr("folder"))')" system.posix_acl_default
}

@test "changes that race for the same names are all undone" {
    mkdir folder
    for name in {1..8}; do echo "$name" >"folder/$name"; done
    before=$(tree)
    S 'churn() { for i in {1..25}; do "$@"; done 2>/dev/null; }
       write() { for name in {1..8}; do echo new >>folder/$name; done; }
       churn write & churn write & churn rm -r folder & churn rmdir folder & churn mkdir folder & wait'
    sbxctl undo
    assert_equal "$(tree)" "$before"
}

@test "git apply takes the diff, which sums up binary files and dependencies" {
    seq 50 >'a b'
    echo gone >$'odd"\n'
    echo text >becomes-link
    printf 'no end' >script
    cp -a . "$OUTSIDE/copy"
    S 'sed -i s/25/x/ "a b"; rm odd* becomes-link; ln -s script becomes-link; chmod +x script; echo >>script
       : >empty; mkdir -p new node_modules/x; mv README.md new; touch node_modules/x/{1,2}; printf "\0" >binary'
    id=$(id_of 'sed -i')
    expected=$(cat 'a b')
    S 'echo later >>"a b"'
    run sbxctl diff "$id"
    assert_output_has '# binary: binary or very large, absent -> 1 bytes'
    assert_output_has '# node_modules/: 2 created, 0 changed, 0 removed'
    sbxctl diff "$id" | git -C "$OUTSIDE/copy" apply
    assert_file "$OUTSIDE/copy/a b" "$expected"
    diff -r --no-dereference -x .git -x node_modules -x binary -x 'a b' . "$OUTSIDE/copy"
    [[ -x $OUTSIDE/copy/script ]]
    run sbxctl diff "$id" --stat 'a b'
    assert_output $' a b | +1 -1\n 1 file, +1 -1'
}

@test "on a terminal the diff is paged and coloured, and a file's text cannot drive it" {
    S 'printf "\033]0;title\a\n" >file'
    terminal_start env PAGER='cat -v' bash -c 'sbxctl diff; read -r'
    terminal_wait '^[[32m+\x1b]0;title\x07'
}

@test "no command can read or change the history, even where the home is writable" {
    sandbox "{\"filesystem\": {\"allowWrite\": [\"$HOME\"]}}"
    S 'touch ~/allowed; rm README.md'
    grep -rq scratch ~/$STORES
    run S "grep -r scratch ~/$STORES; rm -rf ~/.local; mv ~/.local ~/moved; touch ~/$STORES/planted"
    refute_output_has 'A scratch'
    refute_exists ~/$STORES/planted
    sbxctl undo
    assert_file README.md 'A scratch repository.'
}

@test "a descriptor of a removed file does not reach what was kept" {
    # Small files would be copied anyway.
    seq 100000 | tee other README.md >"$OUTSIDE/precious"
    exec 7>>other
    S 'python3 - <<END
import os
file = os.open("README.md", os.O_PATH)
os.dup2(file, 9)
os.system("""rm README.md other; echo spoilt >/proc/self/fd/9
    ln -L /proc/self/fd/9 again && echo spoilt >again; chmod 0 /proc/self/fd/9""")
END' 7>&-
    echo spoilt >&7
    exec 7>&-
    refute_exists again
    sbxctl undo
    cmp README.md "$OUTSIDE/precious"
    cmp other "$OUTSIDE/precious"
}

@test "an undo follows no link that a command has planted" {
    mkdir folder
    echo content >folder/file
    S 'rm folder/file'
    id=$(id_of 'rm folder')
    S "rmdir folder; ln -s $OUTSIDE folder"
    run sbxctl undo "$id" --force
    assert_output_has 'left folder/file alone'
    refute_exists "$OUTSIDE/file"
}

@test "an undo puts no command's text at a name that is protected now" {
    S 'mkdir -p bare/hooks; echo planted >bare/hooks/post-update; echo plain >bare/plain'
    S 'rm bare/hooks/post-update bare/plain'
    id=$(id_of 'rm bare')
    S 'mkdir bare/objects bare/refs; echo "ref: refs/heads/main" >bare/HEAD'
    run sbxctl undo "$id" --force
    assert_output_has 'left bare/hooks/post-update alone: its name is protected now'
    assert_file bare/plain plain
    run S "sbxctl undo $id --force"
    refute_exists bare/hooks/post-update
}

@test "an undo completes no repository around a command's hook" {
    git init -q --bare bare
    S 'rm bare/HEAD'
    id=$(id_of 'rm bare')
    S 'echo planted >bare/hooks/post-update'
    run sbxctl undo "$id"
    assert_output_has 'left bare/HEAD alone'
    sbxctl undo --since 1h
    assert_exists bare/HEAD
}

# A repository whose settings name hooks and more settings, and that has a link for a hook.
make_hooked_repo() {
    make_repo "$1"
    mkdir -p "$1/tools/run"
    echo mine | tee "$1/tools/run/pre-commit" >"$1/script"
    touch "$1/more"
    ln -s ../../script "$1/.git/hooks/pre-push"
    git -C "$1" config core.hooksPath tools/run
    git -C "$1" config include.path ../more
}

@test "an undo leads git to no hook or setting that a command has put in place meanwhile" {
    make_hooked_repo whole
    before=$(tree)
    S 'rm -rf whole/.git whole'
    S 'sbxctl undo'
    assert_equal "$(tree)" "$before"
    n=0
    for plant in 'echo planted >tools/run/post-commit' 'echo planted >>more' \
        'mv tools old; mv spare tools' 'rm -r tools; ln -s spare tools'; do
        make_hooked_repo "r$((++n))"
        S "mkdir -p r$n/spare/run; echo planted >r$n/spare/run/pre-commit"
        S "rm -rf r$n/.git"
        id=$(id_of "rm -rf r$n/")
        S "cd r$n; $plant"
        run S "sbxctl undo $id --force"
        assert_output_has "left r$n/.git/config alone: it leads git to"
        refute_exists "r$n/.git/config"
    done
    rm r4/tools
    sbxctl undo "$id"
    assert_exists r4/.git/config
}

@test "an undo brings no settings or HEAD to a folder that has taken another's place" {
    make_hooked_repo inner
    S 'git init -q spare; rm spare/.git/config; mkdir -p spare/tools/run half/{hooks,objects,refs} bare
       echo planted | tee spare/tools/run/pre-commit >half/hooks/update; echo "ref: refs/heads/a" >bare/HEAD'
    S 'rm -rf inner/.git/config bare/HEAD' || true
    id=$(id_of 'rm -rf inner')
    S 'mv inner old && mv spare inner && rmdir bare && mv half bare'
    run sbxctl undo "$id"
    assert_output_has 'left inner/.git/config alone: it leads git to'
    assert_output_has 'left bare/HEAD alone'
}

@test "a renamed repository goes back with the settings that name its hooks" {
    make_hooked_repo inner
    before=$(tree)
    S 'mv inner other && rm -rf other/.git'
    sbxctl undo
    assert_equal "$(tree)" "$before"
}

@test "an undo of a step's .git alone arms nothing that the same step wrote" {
    make_hooked_repo inner
    S 'cd inner; rm -rf .git; echo planted | tee tools/run/pre-commit >script'
    run sbxctl undo inner/.git
    assert_status 1
    refute_exists inner/.git/config
    [[ ! -L inner/.git/hooks/pre-push ]]
}

@test "settings come back with their hooks when the step that changed both is undone" {
    make_hooked_repo inner
    before=$(tree)
    S 'cd inner; rm -rf .git; echo planted | tee tools/run/{pre-commit,new} >script'
    sbxctl undo
    assert_equal "$(tree)" "$before"
}

@test "a bare repository and a submodule come back with their hooks" {
    make_repo "$OUTSIDE/module"
    git -c protocol.file.allow=always submodule -q add "file://$OUTSIDE/module" module
    git worktree add -q tree
    git init -q --bare bare
    git -C bare config core.editor my-editor
    echo mine | tee bare/hooks/post-update >.git/modules/module/hooks/pre-commit
    before=$(tree)
    S 'rm -rf .git module tree bare' || true
    sbxctl undo
    assert_equal "$(tree)" "$before"
}

@test "an undo completes no repository that never was one" {
    S 'mkdir -p bare/{hooks,objects}; echo planted >bare/hooks/post-update; echo "ref: refs/heads/a" >bare/HEAD'
    S 'rm bare/HEAD; mkdir bare/refs'
    run sbxctl undo bare/HEAD
    assert_output_has 'left bare/HEAD alone'
    refute_exists bare/HEAD
}

@test "a reader sees that its file has been removed" {
    seq 100000 >large
    run S 'exec 3<large; rm large; stat -L -c %h /proc/self/fd/3'
    assert_output 0
    sbxctl undo
    seq 100000 | cmp large
}

@test "a watch on a file sees that it has been replaced" {
    run S 'timeout 20 python3 -c "import ctypes, os
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, b\"README.md\", 0x400) # IN_DELETE_SELF
os.system(\"sed -i s/A/The/ README.md\")
print(os.read(events, 99)[4:6].hex())"'
    assert_output 0004
}

@test "to remove a file from a full disk frees its room" {
    mkdir -p ~/.local
    as_root mount -t tmpfs -o "size=4m,uid=$UID,mode=700" small ~/.local
    at_teardown as_root umount --lazy ~/.local
    mkdir ~/.local/work
    cd ~/.local/work
    head -c 3M /dev/zero >large
    run S 'rm large && head -c 3M /dev/zero >next'
    assert_success
    assert_output_has 'the change to large cannot be undone, as the disk of the history is full'
}

@test "to remove files from a disk that is short of inodes frees those" {
    mkdir -p ~/.local
    as_root mount -t tmpfs -o "nr_inodes=1000,uid=$UID,mode=700" small ~/.local
    at_teardown as_root umount --lazy ~/.local
    mkdir ~/.local/work
    cd ~/.local/work
    for number in {1..850}; do echo "$number" >"old$number"; done
    run S 'rm old* && touch new{1..170}'
    assert_success
    assert_output_has 'cannot be undone, as the disk of the history is full'
}

@test "a long undo shows its progress on a terminal" {
    mkdir many
    touch many/{1..300}
    S 'rm -r many'
    terminal_start bash -c 'strace -qqo /dev/null -e inject=mkdirat:delay_exit=600000 \
        -e inject=linkat:signal=KILL:when=280 sbxctl undo; read -r'
    terminal_wait 'restoring: 256 of 30'
}

@test "inside, the history shows nothing that is hidden" {
    echo sesame >.env
    S 'rm .env'
    assert_has "$(S 'sbxctl diff')" sesame
    sandbox '{"filesystem": {"denyRead": ["**/.env"]}}'
    run S 'sbxctl diff; sbxctl undo; cat .env'
    refute_output_has sesame
    assert_output_has 'only sbxctl outside'
    sbxctl undo
    assert_file .env sesame
}

@test "what allowRead showed to one session is not in the history of another" {
    echo sesame >.env
    sandbox "{\"filesystem\": {\"denyRead\": [\"$PWD/**/.env\"], \"allowRead\": [\"$PWD/.env\"]}}"
    S 'rm .env'
    assert_has "$(S 'sbxctl diff')" sesame
    sandbox "{\"filesystem\": {\"denyRead\": [\"$PWD/**/.env\"]}}"
    run S 'sbxctl diff'
    refute_output_has sesame
}

@test "a hidden file that an undo outside replaces or moves does not come into sight" {
    S 'mkdir src; echo plain >src/key; echo plain >.env'
    S 'mv src lib'
    id=$(id_of 'mv src')
    mkdir -p ~/.claude
    echo "{\"sandbox\": {\"filesystem\": {\"denyRead\": [\"$PWD/**/.env\", \"$PWD/lib/key\"]}}}" \
        >~/.claude/settings.json
    echo sesame | tee lib/key >.env
    run sbxctl undo "$id" src
    assert_output_has 'left src/key alone'
    refute_exists src/key
    sbxctl undo --force .env
    assert_has "$(sbxctl diff)" sesame
    run S 'sbxctl diff; sbxctl undo; cat .env'
    refute_output_has sesame
    assert_output_has 'only sbxctl outside'
}

@test "a step whose later changes were evicted says so" {
    sandbox '{"undo": {"maxSize": "256K"}}'
    S 'rm README.md; mkdir folder-{1..60}'
    id=$(id_of 'rm README')
    S 'for i in {1..900}; do mkdir churn; rmdir churn; done'
    run sbxctl undo "$id"
    assert_status 1
    assert_output_has "some changes of step $id are not in the history"
    assert_exists README.md
}

@test "a hundred builds evict their own leavings, and nothing that was there before" {
    sandbox '{"undo": {"maxSize": "2M"}}'
    head -c 500K /dev/urandom >precious
    sum=$(md5sum precious)
    S 'rm precious'
    id=$(id_of 'rm precious')
    S "python3 -c 'import os
for _ in range(100): os.system(\"rm -f out; head -c 100K /dev/urandom >out\")'"
    (($(du -sk ~/$STORES | cut -f 1) <= 2100))
    assert_has "$(sbxctl history)" 'was not kept, as it was dropped to stay within undo.maxSize'
    sbxctl undo
    sbxctl undo "$id"
    assert_equal "$(md5sum precious)" "$sum"
}

@test "what is too large to keep is said at once, in the history, and by the undo" {
    sandbox '{"undo": {"maxSize": "1M"}}'
    head -c 2M /dev/urandom >large
    run S 'rm large README.md'
    assert_success
    assert_output 'sbxsh: the change to large cannot be undone, as it is too large for undo.maxSize'
    assert_has "$(sbxctl history)" 'large was not kept'
    run sbxctl undo
    assert_status 1
    assert_output_has 'left large alone: its content was not kept'
    assert_exists README.md
}

@test "a file that could not be looked at before its removal is said to be lost" {
    trace_guard -P README.md -e inject=statx:error=EIO
    run S 'rm README.md'
    assert_output_has 'the change to README.md cannot be undone'
    run sbxctl undo
    assert_status 1
    assert_output_has 'are not in the history'
}

@test "a full disk stops no command, and is said" {
    mkdir -p ~/$STORES
    as_root mount -t tmpfs -o "size=64k,uid=$UID" small ~/$STORES
    at_teardown as_root umount --lazy ~/$STORES
    head -c 100K /dev/urandom >large
    run S 'rm large'
    assert_success
    assert_output_has 'the change to large cannot be undone, as the disk of the history is full'
    assert_has "$(sbxctl history)" 'large was not kept'
}

@test "a step goes after undo.keep" {
    sandbox '{"undo": {"keep": "1s"}}'
    S 'rm README.md'
    wait_for sh -c '! sbxctl history | grep -q README'
    not grep -rq scratch ~/$STORES
    run sbxctl undo --since 1h
    assert_status 1
    assert_output_has 'older than undo.keep'
}

@test "undo.enabled turns the history off, but not from a project" {
    mkdir .claude
    echo '{"sandbox": {"undo": {"enabled": false}}}' >.claude/settings.json
    S 'echo 1 >one'
    sandbox '{"undo": {"enabled": false}}'
    S 'echo 2 >two'
    run sbxctl history
    assert_output_has 'echo 1'
    refute_output_has 'echo 2'
}

@test "a store of a later version is refused" {
    S 'rm README.md'
    printf 'sbxsh history 2' | dd of="$(echo ~/$STORES/*/ledger)" conv=notrunc status=none
    run sbxctl undo
    assert_status 1
    assert_output_has 'is of version 2'
}

@test "the guide to undo shows what happens" {
    load guide/helpers
    blur() { sed -E 's/\b[0-9a-f]{12}\b/ID/g; s/[-0-9]{10}T[:0-9]{8}Z/TIME/' "$@"; }
    page=/usr/share/doc/sbxsh/guide/undo.md
    replay "$page" >"$OUTSIDE/shown"
    diff -u <(blur "$page") <(blur "$OUTSIDE/shown")
}
