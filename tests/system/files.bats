#!/usr/bin/env bats
# What a command can write, its workspace, and the system's files as it sees them.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers
load files/helpers

@test "the workspace can be written, and nothing else can" {
    S 'echo a >file && mkdir -p d/e && mv file d/e && ln -s d link'
    assert_file d/e/file a
    echo keep >"$OUTSIDE/file"
    for attempt in 'echo x >$0/new' 'echo x >>$0/file' 'rm $0/file' 'chmod 777 $0/file' \
        'touch $0/file' 'ln $0/file here' 'ln -s $0 out && touch out/new' 'touch ~/new' \
        'touch /var/new' 'touch /dev/new' 'touch /proc/1/root$0/new'; do
        run S "$attempt" "$OUTSIDE"
        assert_ran_and_failed
    done
    assert_equal "$(ls -A "$OUTSIDE")" file
    assert_equal "$(S 'cat $0/file' "$OUTSIDE")" keep
}

@test "a FIFO of the host cannot be written, though a read-only mount would allow it" {
    mkfifo "$OUTSIDE/fifo" fifo
    S 'exec 5<>fifo'
    run S 'exec 5<>$0/fifo' "$OUTSIDE"
    assert_output_has "Permission denied"
}

@test "allowWrite and --add-dir grant a folder, a file or the matches of a glob" {
    mkdir "$OUTSIDE"/{a,b,c1,c2,d}
    touch "$OUTSIDE/log"
    files "{\"allowWrite\": [\"$OUTSIDE/a/\", \"$OUTSIDE/log\", \"$OUTSIDE/c*\"]}"
    sbxsh --settings "$SETTINGS" --add-dir ../../outside/b -c \
        'cd $0 && touch a/x b/x c1/x c2/x && echo line >>log && ! touch d/x' "$OUTSIDE"
    assert_file "$OUTSIDE/log" line
    assert_equal "$(cd "$OUTSIDE" && echo ./*/x)" "./a/x ./b/x ./c1/x ./c2/x"
}

@test "a grant is not followed through a link that a command could have made" {
    ln -s "$OUTSIDE" "$HOME/trusted"
    files '{"allowWrite": ["~/trusted"]}'
    S 'touch ~/trusted/first'
    files '{"allowWrite": ["build"]}'
    S 'ln -s $0 build' "$OUTSIDE"
    run S 'touch build/second'
    assert_failure
    assert_output_has "is not followed through the link $REPO/build"

    mkdir "$HOME/.aws" && echo SECRET >"$HOME/.aws/credentials"
    files '{"allowRead": ["docs"]}'
    S 'ln -s ~/.aws docs'
    run S 'cat docs/credentials'
    assert_ran_and_failed
    refute_output_has SECRET
}

@test "denyWrite beats any grant, for names that are present, absent or matched by a glob" {
    mkdir -p locked/inner src/deep
    echo key >src/deep/a.pem
    attempts=('touch locked/x' 'touch locked/inner/x' 'echo x >src/deep/a.pem' 'touch absent'
        'mkdir -p new/secret' 'mv src src2' 'mv locked unlocked')
    files '{"allowWrite": ["locked/inner"], "denyWrite": ["locked", "**/*.pem", "absent", "new/secret"]}'
    for attempt in "${attempts[@]}"; do
        run S "$attempt"
        assert_ran_and_failed
    done
    assert_equal "$(echo * new/*)" 'README.md locked new src new/*'
    assert_equal "$(S 'cat src/deep/a.pem && touch src/deep/b.txt && mkdir -p new/other')" key
    end_sessions
    assert_equal "$(find new -printf '%p %m\n')" $'new 755\nnew/other 755'
    SETTINGS=
    for attempt in "${attempts[@]}"; do
        S "$attempt"
    done
}

@test "a glob that cannot be applied refuses the command" {
    files '{"denyRead": ["*.{key,pem}"]}'
    run S 'touch ran'
    assert_status 125
    assert_output_has 'filesystem.denyRead "*.{key,pem}"'
    mkdir many && (cd many && seq -f '%g.key' 4097 | xargs touch)
    files '{"denyWrite": ["**/*.key"]}'
    run S 'touch ran'
    assert_status 125
    assert_output_has "more than 4096"
    refute_exists ran
}

@test "a link that matches a denial cannot lock all later commands out" {
    files '{"denyRead": ["**/*.pem"], "denyWrite": ["*.lock"]}'
    S 'ln -s /usr/bin a.pem && ln -s .. b.pem'
    ln -s . c.lock
    run S 'rm a.pem b.pem && touch made'
    assert_success
    assert_output_has "is not followed through the link $REPO/a.pem"
}

@test "/tmp and /dev/shm are private and work" {
    marker=$(mktemp /tmp/host.XXXXXX)
    at_teardown rm -f "$marker"
    run S 'set -e; test ! -e $0; f=$(mktemp); cat >$f <<<"here string"; cat $f - <<END
here document
END
        echo literal >/tmp/private; cat /tmp/private; touch /dev/shm/private' "$marker"
    assert_success
    assert_output $'here string\nhere document\nliteral'
    refute_exists /tmp/private
    refute_exists /dev/shm/private
}

@test "a workspace, a home and a script may lie under /tmp" {
    top=$(mktemp -d /tmp/top.XXXXXX)
    at_teardown rm -rf "$top"
    make_repo "$top/repo"
    mkdir "$top/repo/sub" "$top/home" && cp "$HOME/.gitconfig" "$top/home"
    echo SECRET | tee "$top/other" >"$top/home/.netrc"
    echo 'touch new && git add . && git commit -qm New && git status --short
        cat ../../other ~/.netrc; mv $1 $1.moved' >"$top/script"
    cd "$top/repo/sub"
    HOME=$top/home run sbxsh "$top/script" "$top"
    assert_failure
    refute_output_has SECRET
    refute_output_has README.md
    assert_equal "$(git log -1 --format=%s)" New
}

@test "the home and / are workspaces only where policy names them" {
    cd "$HOME"
    assert_equal "$(S 'echo quiet' 2>&1)" quiet
    run S 'touch new'
    assert_failure
    assert_output_has "too wide to be a writable workspace"
    run sbxsh --workspace / -c 'touch new'
    assert_status 126
    refute_exists new
    sandbox '{"workspaces": ["~"]}'
    S 'touch new'
}

@test "--workspace and SBXSH_WORKSPACE choose the writable folder, and keep the current one" {
    check='test $PWD = $1 && touch $0/new && ! touch new 2>/dev/null'
    sbxsh --workspace "$OUTSIDE" -c "$check" "$OUTSIDE" "$REPO"
    SBXSH_WORKSPACE=$OUTSIDE sbxsh -c "$check" "$OUTSIDE" "$REPO"
    run sbxsh --workspace missing -c true
    assert_status 125
}

@test "with workspaces set, the workspace is the root that holds the current folder, else the first" {
    mkdir -p "$HOME"/{one,two/sub}
    sandbox '{"workspaces": ["~/one", "~/two"]}'
    writable='for d in ~/one ~/two ~/repo; do touch $d/x 2>/dev/null && basename $d; done; true'
    assert_equal "$(S "$writable")" one
    cd "$HOME/two/sub"
    assert_equal "$(S "$writable")" two
}

@test "filesystem.disabled lifts the file rules and nothing else" {
    echo SECRET >"$HOME/.netrc"
    files '{"disabled": true}'
    GH_TOKEN=token run S 'cat ~/.netrc; touch $0/new .mcp.json; echo "[$GH_TOKEN]"; ip -o link | wc -l' "$OUTSIDE"
    assert_output $'SECRET\n[]\n1'
    assert_exists "$OUTSIDE/new"
}

@test "ssh reads its settings although root's files seem to be nobody's" {
    as_root install -D -m 644 /dev/stdin /etc/ssh/ssh_config.d/port.conf <<<$'Host ok.test\n Port 2222'
    at_teardown as_root rm /etc/ssh/ssh_config.d/port.conf
    run S 'ssh -G ok.test'
    assert_success
    assert_output_has "port 2222"
}

@test "an account that /etc/passwd does not list has its name inside" {
    # Like sssd, this name service gets its answers from a place that is out of reach inside.
    mkdir -p "$OUTSIDE/userdb"
    printf '{"userName": "remote", "uid": 4242, "gid": 4242, "homeDirectory": "/nowhere"}' \
        >"$OUTSIDE/userdb/4242.user"
    compgen -G '/usr/lib/*/libnss_systemd.so.2' >/dev/null || skip "needs libnss-systemd"
    as_root cp -r "$OUTSIDE/userdb" /run/userdb
    as_root cp /etc/nsswitch.conf "$OUTSIDE"
    at_teardown as_root rm -r /run/userdb
    at_teardown as_root cp "$OUTSIDE/nsswitch.conf" /etc
    as_root sed -i 's/^passwd:.*/passwd: files systemd/' /etc/nsswitch.conf
    cd /
    files '{"denyRead": ["/run/userdb"]}'
    run as_root setpriv --reuid 4242 --regid 4242 --clear-groups env -u HOME \
        sbxsh --settings "$SETTINGS" -c 'id -un'
    assert_output remote
}
