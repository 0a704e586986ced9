#!/usr/bin/env bats
# A session keeps its plan, and makes a new one just when something that it rests on has changed.
# shellcheck disable=SC2016

load helpers

bytes_read() {
    as_root awk '$1 == "rchar:" { print $2 }' "/proc/$(pgrep -nx sbxsh-session)/io"
}

# Each plan reads ~/.bashrc, which is by far the largest file that the supervisor reads.
plans_nothing() {
    local before
    before=$(bytes_read)
    "$@"
    (($(bytes_read) - before < 1000000))
}

start_settled_session() {
    yes '# a comment' | head -c 1000000 >~/.bashrc
    keep_session
    wait_for plans_nothing S true
}

@test "a command that changes the workspace costs the next one no plan" {
    mkdir -p src/deep
    echo KEY=1 | tee .env >src/deep/.env
    sandbox '{"filesystem": {"denyRead": ["**/.env"]}}'
    start_settled_session
    work() {
        S 'mkdir -p out/a && touch out/a/b src/new.c && echo more >>README.md' &&
            SSH_CONNECTION=$RANDOM S 'rm -r out' && S true
    }
    wait_for plans_nothing work
    not plans_nothing eval 'touch ~/.bashrc; S true'
}

@test "a write in the home costs no plan, unless it makes the file a copy of a secret" {
    mkdir ~/.{aws,ssh}
    echo SECRET-of-a-server-89 >~/.ssh/key
    echo SECRET-of-a-forge-0123 >~/.netrc
    echo SECRET-of-a-cloud-4567 | tee "$OUTSIDE/draft" >~/.aws/credentials
    echo plain | tee ~/{written,renamed,later} >~/notes
    start_settled_session
    for change in 'cp ~/.netrc ~/written' 'mv "$OUTSIDE/draft" ~/renamed' \
        'echo more >>~/.ssh/key; cp ~/.ssh/key ~/later'; do
        wait_for plans_nothing eval 'echo plain >~/notes; S true'
        eval "$change"
        seen=$(S 'cat ~/{notes,written,renamed,later}')
        assert_has "$seen" plain
        refute_has "$seen" SECRET
    done
}

@test "a file of the home is hidden from the next command once a secret has become its copy" {
    mkdir ~/.{aws,ssh}
    echo an-earlier-key-of-some-length | tee ~/.aws/credentials >~/.ssh/key
    touch ~/.netrc
    echo SECRET-of-a-server-8 >~/written
    echo SECRET-of-a-cloud-456 | tee "$OUTSIDE/draft" >~/renamed
    echo SECRET-of-a-forge-0123 >~/filled
    start_settled_session
    hides() {
        wait_for plans_nothing S true
        assert_has "$(S "cat ~/$1")" SECRET
        "${@:2}"
        refute_has "$(S "cat ~/$1")" SECRET
    }
    hides written cp ~/written ~/.ssh/key
    hides renamed mv "$OUTSIDE/draft" ~/.aws/credentials
    hides filled cp ~/filled ~/.netrc
}

@test "a match that the host makes, at any depth, is hidden from the next command" {
    sandbox '{"filesystem": {"denyRead": ["**/.env"]}}'
    start_settled_session
    for folder in . new/a/b new/a new/a/b/c; do
        mkdir -p "$folder"
        echo KEY=1 | tee "$folder/other" >"$folder/.env"
        assert_equal "$(S "cat $folder/.env $folder/other 2>/dev/null")" KEY=1
    done
    mkdir -p "$OUTSIDE/moved/deep"
    echo KEY=1 | tee "$OUTSIDE/moved/other" >"$OUTSIDE/moved/deep/.env"
    mv "$OUTSIDE/moved" new
    assert_equal "$(S 'cat new/moved/deep/.env new/moved/other 2>/dev/null')" KEY=1
}

@test "each call gets its own variables from a kept plan" {
    start_settled_session
    assert_equal "$(COLOUR=red TMPDIR=/x SSH_AUTH_SOCK=/x S 'echo $COLOUR $TMPDIR $SSH_AUTH_SOCK')" "red /tmp"
    assert_equal "$(S 'echo ${COLOUR-none} $TMPDIR')" "none /tmp"
    assert_equal "$(MY_API_TOKEN=abcdefgh12345678 S 'echo ${MY_API_TOKEN-none}')" none
}

@test "a store that one caller's variable names stays hidden while its command runs" {
    echo dummy >~/cluster
    start_settled_session
    assert_equal "$(S 'cat ~/cluster')" dummy
    KUBECONFIG=~/cluster background S 'touch started; until [ -e stop ]; do sleep 0.05; done; cat ~/cluster >seen; touch done'
    wait_for test -e started
    S 'touch stop'
    wait_for test -e "done"
    not grep -q dummy seen
}

@test "a login in a repository that the host clones into the workspace is hidden from the next command" {
    start_settled_session
    for top in one deep/two .claude/worktrees/three; do
        git init -q "$top"
        git -C "$top" remote add origin https://me:abcdefgh12345678@ok.test/r
        sleep 0.5 # so that the session notices between calls
        assert_equal "$(S "git -C $top config remote.origin.url")" https://ok.test/r
    done
}
