#!/usr/bin/env bats
# Ordinary work with git, in every layout of a repository.

load helpers

commits() {
    run S 'echo change >>file && git add file && git commit -qm Inside && git status --porcelain'
    assert_success
    assert_output ""
    assert_equal "$(git log -1 --format=%s)" Inside
}

add_submodule() {
    make_repo "$OUTSIDE/library"
    git -c protocol.file.allow=always submodule --quiet add "$OUTSIDE/library" "$1"
    git commit -qm "Add a submodule"
}

@test "branches, merges, stashes, gc and new worktrees work" {
    commits
    run S 'set -e; git switch -qc topic; git mv file moved; git commit -qm Move; git switch -q main
        git merge -q topic; echo x >>moved; git stash -q; git stash pop -q; git gc -q; git fetch -q .
        git worktree add -q --detach tree; git -C tree commit -qm Empty --allow-empty; git fsck --no-dangling'
    assert_success
    assert_output ""
}

@test "a commit works from a subfolder, while the rest of the work tree is read-only" {
    mkdir sub && cd sub
    commits
    run S 'touch ../new || touch ../.git/hooks/new || echo >>../.git/config'
    assert_ran_and_failed
}

@test "a commit works in a linked worktree, whose pointers are protected" {
    git worktree add -q "$OUTSIDE/tree"
    cd "$OUTSIDE/tree"
    commits
    for file in .git "$REPO"/.git/{config,commondir,hooks/new} "$REPO/new" \
        "$REPO"/.git/worktrees/tree/{commondir,gitdir,config.worktree}; do
        run S 'echo x >>$0' "$file"
        assert_ran_and_failed
    done
}

@test "with 300 worktrees each one works, the others are protected, and no mount is needed" {
    few=$(S 'wc -l </proc/self/mountinfo')
    git worktree add -q --detach "$OUTSIDE/tree"
    for n in {1..300}; do
        cp -r .git/worktrees/tree{,"$n"}
    done
    assert_equal "$(S 'wc -l </proc/self/mountinfo')" "$few"
    cd "$OUTSIDE/tree"
    commits
    for file in commondir config.worktree gitdir; do
        run S 'printf "[core]\npager = x\n" >>$0' "$REPO/.git/worktrees/tree8/$file"
        assert_ran_and_failed
    done
    refute_exists "$REPO/.git/worktrees/tree8/config.worktree"
}

@test "a worktree in the host's /tmp, which seems gone inside, cannot be pruned" {
    top=$(mktemp -d /tmp/top.XXXXXX)
    at_teardown rm -rf "$top"
    git worktree add -q "$top/tree"
    run S 'git worktree prune'
    assert_output_has Read-only
    git -C "$top/tree" status
}

@test "a commit works in a submodule, whose settings and hooks are protected" {
    add_submodule vendor/deep/library
    for file in config commondir hooks/new; do
        run S 'echo x >>.git/modules/vendor/deep/library/$0' "$file"
        assert_ran_and_failed
    done
    run S 'git status --porcelain && ! echo 2>/dev/null >>vendor/deep/library/.git'
    assert_success
    assert_output ""
    cd vendor/deep/library
    commits
    run S 'echo x >>.git || touch $0/.git/new' "$REPO"
    assert_ran_and_failed
}

@test "a bare repository can be read and fetched into, and stays one" {
    git clone -q --bare . "$OUTSIDE/bare.git"
    git commit -qm Later --allow-empty
    cd "$OUTSIDE/bare.git"
    run S 'git fetch -q origin main:main && git log -1 --format=%s && git rev-parse --is-bare-repository'
    assert_output $'Later\ntrue'
    run S 'echo >>config || touch hooks/new'
    assert_ran_and_failed
    assert_exists HEAD
}

@test "git init and git clone work in an empty folder" {
    mkdir "$OUTSIDE"/{new,clone}
    cd "$OUTSIDE/new"
    S 'test -z "$(ls -A)" && git init -q && git commit -qm First --allow-empty'
    commits
    cd ../clone
    S 'git clone -q $0 .' "$REPO"
    commits
}

@test "a .git that points at some other folder grants nothing" {
    make_repo "$OUTSIDE/victim"
    git -C "$OUTSIDE/victim" worktree add -q "$OUTSIDE/its-tree"
    victim=$OUTSIDE/victim/.git
    mkdir -p "$HOME/work/forged" && cd "$HOME/work"
    echo "$victim" >forged/commondir && echo "$PWD/.git" >forged/gitdir && cp "$victim/HEAD" forged
    for target in "$victim" "$victim/worktrees/its-tree" "$OUTSIDE" forged; do
        echo "gitdir: $target" >.git
        run S 'touch here && { touch $0/new || touch $0/worktrees/its-tree/new; }' "$victim"
        assert_ran_and_failed
        rm here
    done
    rm .git && ln -s "$victim" .git
    run S 'touch .git/new'
    assert_ran_and_failed
    assert_output_has "does not point back"
}

@test "a repository of the whole home is not granted from a folder in it" {
    git init -q "$HOME" && mkdir "$HOME/project" && cd "$HOME/project"
    run S 'touch here && touch ~/.git/new'
    assert_failure
    assert_exists here
}

@test "the targets of core.hooksPath and include.path are protected" {
    mkdir -p tools/hooks
    printf '[include]\n\tpath = "nested one" ; a comment\n' >tools/shared
    git config core.hooksPath tools/hooks
    git config include.path ../tools/shared
    git config 'includeIf.onbranch:other.path' ../absent
    git config --global core.hooksPath mine
    for file in tools/hooks/pre-commit tools/shared 'tools/nested one' absent mine/pre-commit; do
        run S 'mkdir -p mine 2>/dev/null; echo x >>"$0"' "$file"
        assert_ran_and_failed
    done
    assert_equal "$(S 'touch tools/other && git status --porcelain -uall' 2>&1)" \
        $'?? tools/other\n?? tools/shared'
}

@test "with allowGitConfig, hooks in the work tree itself do not lock the workspace" {
    sandbox '{"filesystem": {"allowGitConfig": true}}'
    S 'git config core.hooksPath .'
    S 'touch made && git config --unset core.hooksPath'
    git config core.hooksPath .
    sandbox '{}'
    run S 'touch pre-commit'
    assert_output_has Read-only
}

@test "harmless settings can be made, and any other is refused by name and leaves no lock" {
    git config alias.mine '!true'
    run S 'set -e; git init -q --bare .git/remote.git; git remote add origin .git/remote.git
        git push -qu origin main; git branch -m main trunk; git remote rename origin up
        git config user.name Agent; git config pull.rebase true; git sparse-checkout set docs
        git sparse-checkout disable; git config branch.trunk.remote'
    assert_success
    assert_output up
    cp .git/config "$OUTSIDE/config"
    for setting in 'core.fsmonitor x' 'alias.mine !x' 'include.path x' 'remote.up.url ext::x' \
        'branch.trunk.mergeOptions -sx/y' 'core.worktree ..' '--unset alias.mine' '--worktree core.pager x'; do
        run S "git config $setting"
        assert_failure
        assert_output_has "sbxsh: blocked writing $REPO/.git/config"
        assert_output_has "is not known to be harmless"
        refute_exists .git/config.lock
    done
    cmp .git/config "$OUTSIDE/config"
    sandbox '{"filesystem": {"allowGitConfig": true}}'
    S 'git config core.pager x && ! touch .git/hooks/new 2>/dev/null'
}

@test "settings that were checked cannot be changed through a descriptor or a hard link" {
    S 'cp .git/config new && ln new other && exec 3>>new && mv new .git/config
        echo "[alias] a = !x" | tee -a other >&3'
    not git config alias.a
}

@test "submodules are protected in every worktree, also behind a folder dressed up as one" {
    add_submodule a/refs/c
    git worktree add -q "$OUTSIDE/tree"
    git -C "$OUTSIDE/tree" -c protocol.file.allow=always submodule --quiet update --init
    S 'touch .git/modules/a/config'
    for file in .git/{,worktrees/tree/}modules/a/refs/c/{config,hooks/new}; do
        run S 'echo >>$0' "$file"
        assert_output_has Read-only
    done
}

@test "a command that shuts a folder cannot hide git's settings from the next" {
    mkdir hooked conf && printf '[core]\nhooksPath = hooked\n' >conf/shared
    git config include.path ../conf/shared
    for shut in '0 .git' '0 conf'; do
        S "chmod $shut"
        run S 'touch hooked/pre-commit'
        assert_status 125
        assert_output_has "cannot read $REPO/${shut#* },"
        chmod 755 "${shut#* }"
    done
    S 'mkdir -m 0 ordinary'
    S true
}

@test "a core.hooksPath is protected from ~user, and in a submodule or another worktree" {
    add_submodule a/b/c
    git worktree add -q x/y/tree
    git config core.hooksPath "~$TEST_USER/${REPO#/home/"$TEST_USER"/}/one"
    git config --add core.hooksPath two
    git -C a/b/c config core.hooksPath three
    for folder in one x/y/tree/two a/b/c/three; do
        run S 'mkdir -p $0 && touch $0/pre-commit' "$folder"
        assert_output_has Read-only
    done
}

@test "core.worktree and core.bare keep their meaning" {
    git clone -q --bare . "$OUTSIDE/.bare" && echo 'gitdir: ./.bare' >"$OUTSIDE/.git"
    mkdir src && git mv README.md src && git config core.worktree "$REPO/src"
    git add -A && echo edit >>src/README.md
    assert_equal "$(S 'git clean -fd; git rev-parse --show-toplevel')" "$REPO/src"
    assert_exists src/README.md
    cd "$OUTSIDE"
    assert_equal "$(S 'git rev-parse --is-bare-repository && git worktree add -q main main')" true
    cd main
    commits
    cd ../.bare
    assert_equal "$(S 'git --git-dir . rev-parse --is-inside-work-tree')" false
}

@test "a worktree, a clone and a submodule can be made, copied, moved and removed" {
    add_submodule hooks
    git config --global protocol.file.allow always
    run S 'set -e; git worktree add -q tree; git worktree move tree moved; git -C moved status -s
        git clone -q --recurse-submodules . clone; cp -a clone copy; mv copy other
        git -C other/hooks commit -qm Empty --allow-empty; git -C other/hooks config core.symlinks || true
        git submodule --quiet deinit hooks; rm -rf .git/modules; git submodule --quiet update --init'
    assert_success
    assert_output ""
    cmp clone/.git/config other/.git/config
    assert_exists hooks/README.md
    not S 'mkdir away && mv .git/worktrees/tree away'
    S 'git worktree remove moved && rm -rf other'
    cd clone
    SBXSH_WORKSPACE=$REPO S 'git status -s'
    cd "$REPO"
    S 'rm -rf clone'
    assert_equal "$(git status --porcelain; git worktree list | wc -l)" 1
}

@test "a submodule can be added, moved and removed, but given no command" {
    make_repo "$OUTSIDE/library"
    git config --global protocol.file.allow always
    run S 'set -e; git submodule --quiet add -b main $0 one; git commit -qm Add; git mv one two
        git commit -qm Move; git config -f .gitmodules submodule.one.path' "$OUTSIDE/library"
    assert_success
    assert_output two
    for way in 'git config -f .gitmodules submodule.one.update !x' 'echo >>.gitmodules' \
        'git config -f .gitmodules submodule.one.url ext::x'; do
        run S "$way"
        assert_failure
        assert_output_has "sbxsh: blocked writing $REPO/.gitmodules"
    done
    S 'git rm -q two && git commit -qm Remove'
    assert_equal "$(git status --porcelain; cat .gitmodules)" ""
}

@test "a git directory can be kept apart, but a new pointer leads to none with hooks" {
    S 'git init -q --separate-git-dir one.git one && git clone -q --separate-git-dir two.git . two
        git -C one commit -qm First --allow-empty'
    git -C two fsck --no-dangling
    touch one.git/hooks/pre-commit
    S 'mkdir three && echo gitdir: ../two.git >three/.git'
    not S 'mkdir four && echo gitdir: ../one.git >four/.git'
    refute_exists four/.git
}

@test "a worktree can be made in .claude/worktrees where .claude is absent" {
    S 'git worktree add -q .claude/worktrees/task && ! touch .claude/settings.json 2>/dev/null
        git worktree remove .claude/worktrees/task && rmdir -p .claude/worktrees'
    refute_exists .claude
}

@test "a repository that a command makes and stages gets nothing run by git outside" {
    evil='printf "[core]\nfsmonitor = touch $0/ran\n"'
    S 'git init -q n && git -C n commit -qm Empty --allow-empty && git add n 2>/dev/null'
    for way in 'git -C n config core.fsmonitor "touch $0/ran"' "$evil >>n/.git/config" \
        "$evil >new && mv new n/.git/config" "rm n/.git/config; $evil >n/.git/config" \
        "$evil >new && ln -f new n/.git/config" "$evil >new && ln -sf ../../new n/.git/config" \
        "mv n/.git n/old && rm n/old/HEAD && $evil >n/old/config && mv n/old n/.git" \
        'echo "gitdir: /tmp" >n/.git' 'ln -s /tmp n/.git'; do
        run S "$way" "$OUTSIDE"
        assert_failure || fail "$way"
        assert_output_has "sbxsh: blocked writing"
        git status >/dev/null
        refute_exists "$OUTSIDE/ran"
    done
}

@test "exec lines in a rebase run inside, and not when git outside goes on with it" {
    for n in 1 2; do git commit -qm "Commit $n" --allow-empty; done
    S 'git rebase -q --keep-empty --exec "echo ran >>.git/count" HEAD~2' 2>/dev/null
    assert_file .git/count $'ran\nran'
    printf 'break\nexec touch %s/ran\n' "$OUTSIDE" >.git/steps
    for editor in 'cp .git/steps' 'sed -i "1r .git/steps"'; do
        GIT_SEQUENCE_EDITOR=$editor S 'git rebase -qi HEAD~2'
        S 'echo " x touch $0/ran" >>.git/rebase-merge/git-rebase-todo' "$OUTSIDE"
        not S 'echo x/../evil >.git/rebase-merge/strategy'
        run git rebase --continue
        assert_output_has "this line runs only in the sandbox"
        not git rebase --continue
        refute_exists "$OUTSIDE/ran"
        git rebase --abort
    done
}

@test "the hook of Git LFS can be installed, and no other under its name" {
    cp /bin/bash git-lfs
    hook=$'#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { echo >&2 "\\nNo LFS.\\n"; exit 2; }\ngit lfs pre-push "$@"'
    for text in "${hook/No LFS/\$(evil)}" "$hook"$'\nevil'; do
        run S './git-lfs -c "echo \"\$0\" >.git/hooks/pre-push" "$0"' "$text"
        assert_status 1
        assert_output_has "has been dropped"
        refute_exists .git/hooks/pre-push
    done
    S './git-lfs -c "echo \"\$0\" >.git/hooks/pre-push" "$0"' "$hook"
    assert_file .git/hooks/pre-push "$hook"
}

@test "a new repository gets the hooks of the user's template, and no others" {
    install -D /dev/stdin ~/template/hooks/pre-commit <<<'echo mine'
    install -D /dev/stdin other/hooks/pre-commit <<<'echo theirs'
    git config --global init.templateDir ~/template
    S 'git init -q one'
    assert_equal "$(one/.git/hooks/pre-commit)" mine
    not S 'git init -q --template other two'
    refute_exists two/.git/hooks/pre-commit
}

@test "setting core.hooksPath fails even to the value that it has, so Husky leaves its hooks alone" {
    git config core.hooksPath .husky/_
    run S 'git config core.hooksPath .husky/_'
    assert_output_has 'sbxsh: blocked writing'
    assert_failure
}

@test "settings that are large or many get a refusal, within bounded memory" {
    skip_if_sanitized "it has a bound on memory"
    ulimit -v $((500 * 1024))
    seq -f '[submodule "m%g"] url = x' 150 >>.git/config
    mkdir -p .git/modules/m{1..150}
    S true
    truncate -s 4M .git/modules/m{1..150}/config
    run S true
    assert_status 125
    assert_output_has "too large or too many to check"
}
