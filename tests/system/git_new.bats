#!/usr/bin/env bats
# What Debian 12's git lacks: reftable, relative worktrees and Git LFS. See tools/fetch-git.

load helpers

setup() {
    common_setup
    mkdir "$HOME/bin"
    [[ ! -d $GUEST_CACHE/new-git ]] || ln -s "$GUEST_CACHE"/new-git/bin/git* "$HOME/bin"
    PATH=$HOME/bin:$PATH
}

@test "in a reftable repository, commits work inside and outside, and no commondir can be made" {
    mkdir "$OUTSIDE/new" && cd "$OUTSIDE/new"
    git init -q --ref-format=reftable "$OUTSIDE/probe" || skip "this git has no reftable"
    S 'git init -q --ref-format=reftable && git commit -qm First --allow-empty'
    keep_session
    git commit -qm Outside --allow-empty
    S 'git commit -qm Inside --allow-empty && git worktree add -q tree && git -C tree commit -qm Tree --allow-empty
        git worktree remove tree'
    assert_equal "$(git log --format=%s tree | xargs)" "Tree Inside Outside First"
    not S 'echo /tmp >.git/commondir'
    refute_exists .git/commondir
}

@test "a new git clones, pushes, and keeps worktrees and submodules with relative paths" {
    git worktree add -h 2>&1 | grep -q relative-paths || skip "this git has no relative worktrees"
    make_repo "$OUTSIDE/library"
    git config --global protocol.file.allow always
    git submodule --quiet add "$OUTSIDE/library" && git commit -qm Library
    run S 'set -e; git clone -q --bare . remote.git; git clone -q --recurse-submodules remote.git clone; cd clone
        git switch -qc topic; git commit -qm Empty --allow-empty; git push -qu origin topic; git branch -m other
        git worktree add -q --relative-paths ../tree; git -C ../tree submodule --quiet update --init
        git -C ../tree status -s; git worktree remove --force ../tree; git gc -q; cd ..; rm -rf clone'
    assert_success
    assert_output ""
}

@test "a new git, too, changes nothing if it would change a protected file" {
    echo old | tee a .mcp.json >z && git add -A && git commit -qm Old && git switch -qc other
    echo new | tee a .mcp.json >z && git commit -qam New && git switch -q main
    for command in 'switch other' 'merge other' 'merge --no-ff -m M other' 'rebase other' 'pull . other'; do
        run S "git $command"
        assert_failure
        assert_output_has "the work tree is as it was"
        assert_equal "$(git status --porcelain --branch; cat a z)" $'## main\nold\nold'
    done
}

@test "git lfs track, commit and push upload the object" {
    git lfs version || skip "there is no Git LFS"
    git lfs install --skip-repo
    run S 'set -e; git init -q --bare .git/remote.git; git remote add origin "file://$PWD/.git/remote.git"
        git lfs track "*.bin"; echo large >a.bin; git add -A; git commit -qm Large; git push -qu origin main'
    assert_success
    refute_output_has sbxsh
    assert_equal "$(cat .git/remote.git/lfs/objects/*/*/*)" large
}
