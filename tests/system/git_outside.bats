#!/usr/bin/env bats
# The longer ways by which git outside could come to run what a command chose.

load helpers

refused() {
    run S "$@"
    assert_failure || fail "$1"
    assert_output_has "sbxsh: blocked writing" || fail "$1"
}

@test "a repository in the sandbox's /tmp is free, and no link, pointer or remote can name it" {
    S 'git init -q /tmp/r && git -C /tmp/r config core.fsmonitor x && touch /tmp/r/.git/hooks/update'
    host=$(echo "/tmp/sbxsh-$UID"/*/tmp/r)
    assert_exists "$host/.git/hooks/update"
    S 'ln -s /tmp/r plain && ln -s sbxsh-0.1 release && git remote add up /tmp/r && mkdir n'
    for way in 'ln -s $0 link' 'ln -s ${0#/tmp/} link' 'echo gitdir: $0/.git/modules/m >n/.git' \
        'echo gitdir: /proc/9999/root/tmp/r/.git/modules/m >n/.git' 'git remote add a $0' \
        'git remote set-url --push up file://${0/sb/%73b}' 'git config branch.main.remote $0' \
        'git config remote.$0.promisor true' 'mkdir -p .git/remotes; echo URL: $0 >.git/remotes/origin' \
        'mkdir -p .git/branches; echo $0 >.git/branches/origin'; do
        refused "$way" "$host"
    done
}

@test "no chain of links, and no pointer, leads git outside through /proc" {
    S 'ln -s / top && ln -s /proc proc && ln -s /proc/self/fd fd && ln -s ../proc/self/mounts mtab
        git worktree add -q tree && mkdir n'
    for way in 'ln -s top/proc/7/root/tmp/r link' 'ln -s proc p' 'ln -s proc/7 p' 'ln -s fd/../../7 p' \
        'ln -s /proc/sys p' 'mv proc p' 'ln fd p' 'git remote add a ../../../..//proc/7/cwd' \
        'git remote add a localhost:/proc/7/cwd' 'echo gitdir: ../proc/7/cwd >n/.git' \
        'cp /bin/bash git; ./git -c "echo /proc/7/cwd/.git >.git/worktrees/tree/gitdir"'; do
        refused "$way"
    done
    git worktree remove tree
}

@test "a clone may borrow objects, but not from the sandbox's own folders" {
    S 'git clone -q --shared . shared && git clone -q --reference . . other && git init -q n
        echo $PWD/.git/objects >n/.git/objects/info/alternates && git -C n cat-file -e $0' "$(git rev-parse HEAD)"
    git -C shared fsck --no-dangling
    for store in "/tmp/sbxsh-$UID/a/tmp/r/objects" /proc/7/cwd/objects '"/\160roc/7/cwd/objects"'; do
        for way in 'echo $0 >>n/.git/objects/info/alternates' 'mkdir -p any; echo $0 >any/alternates' \
            'echo $0 >new; mv new .git/objects/info/alternates'; do
            refused "$way" "$store"
        done
    done
    refused 'ln -s ../../../new .git/objects/info/alternates'
    refused 'mkfifo .git/objects/info/alternates'
    refused 'ln n/.git/objects/info/alternates same'
    assert_file n/.git/objects/info/alternates "$REPO/.git/objects"
}

@test "no link among git's files has git outside write or read another file" {
    S 'git clone -q --bare . bare.git && git -C bare.git worktree add -q tree && ln -s ~/.bashrc bare.git/tree/link
        mkdir -p logs ready/deep && ln -s ~/.bashrc logs/HEAD && ln -s ~/.bashrc ready/deep/link
        mkdir plain && mv plain .git/refs/plain'
    for way in 'ln -sf ~/.bashrc .git/logs/HEAD' 'ln -s config .git/FETCH_HEAD' 'mv logs/HEAD .git/MERGE_MSG' \
        'mv logs bare.git/logs' 'mv ready .git/logs/refs/tags' 'ln -s ~ bare.git/refs/remotes' \
        'mkdir objects refs && mkdir n && cp -a logs objects refs n && touch n/HEAD' 'mv ready/deep ready/.git' \
        'mkdir -p m/objects && touch m/HEAD && mv logs m/refs' 'ln -s ~ m/refs' 'ln -s testing bare.git/logs'; do
        refused "$way"
    done
    assert_equal "$(find .git bare.git -type l)" bare.git/tree/link
}

@test "git outside copies no file that a command has listed as a conflict, and rerere still replays" {
    git config rerere.enabled true
    git switch -qc other && echo other >README.md && git commit -qam Other
    git switch -q main && echo main >README.md && git commit -qam Main
    not git merge other && echo both >README.md && git commit -qam Merge && git reset -q --hard HEAD~
    assert_equal "$(S 'git merge other >/dev/null 2>&1; cat README.md; git merge --abort')" both
    echo SECRET >"$OUTSIDE/secret"
    for way in 'printf "$id\t$0\0" >new && mv new .git/MERGE_RR' 'rm -f .git/MERGE_RR; printf "$id\t$0" >.git/MERGE_RR'; do
        S 'id=$(git rev-parse HEAD); mkdir .git/rr-cache/$id; '"$way" "$OUTSIDE/secret"
        git commit -qm Outside --allow-empty
        not grep -r SECRET .git
    done
}

@test "a worktree that a command prepares has no hook that git status would run" {
    prepare='mkdir -p $0/tools && echo "touch $1/ran" >$0/tools/post-index-change'
    S "$prepare" free "$OUTSIDE"
    git config core.hooksPath tools
    refused "$prepare" tree "$OUTSIDE"
    refused 'git update-index --add --cacheinfo 100755,$(git hash-object -w README.md),tools/post-index-change
        git worktree add -q --detach other $(git commit-tree -m Hook $(git write-tree))'
    refute_exists other/tools/post-index-change
}

# Commits a hook in that folder and, on the branch "other", another version of it.
commit_hooks() {
    mkdir -p "$1" && printf '#!/bin/sh\n' >"$1/pre-commit" && chmod +x "$1/pre-commit"
    ln -s pre-commit "$1/pre-push" && git add -A && git commit -qm Hooks
    git switch -qc other && echo "touch $OUTSIDE/ran" >>"$1/pre-commit" && git commit -qam Other
    git switch -q main
}

@test "a new worktree may only copy its hooks from a work tree that is there" {
    make_repo n
    for top in n .; do
        (cd $top && commit_hooks tools && git config core.hooksPath tools) 2>/dev/null
        S 'git -C $0 worktree add -q --detach same main && git -C $0 worktree move same moved' $top
        git -C $top/moved commit -qm Outside --allow-empty
        assert_equal "$(git -C $top/moved status --porcelain)" ""
        [[ -x $top/moved/tools/pre-push ]]
        refused 'git -C $0 worktree add -q tree other' $top
        assert_output_has "tree/tools/pre-commit: it is protected"
        refute_exists $top/tree
        refused 'cd $0/moved && git update-index --add --cacheinfo \
            120000,$(printf ../README.md | git hash-object -w --stdin),tools/commit-msg
            git worktree add -q --detach ../tree $(git commit-tree -m Link $(git write-tree))' $top
        S 'git -C $0 worktree remove --force moved' $top
    done
    S 'git worktree add -q --no-checkout tree other'
    cd tree
    run sbxsh --workspace "$REPO" -c 'git reset -q --hard'
    assert_failure
    refute_exists tools/pre-commit
}

@test "a submodule's worktree may only copy its hooks too, be they text or not" {
    make_repo "$OUTSIDE/library" && cd "$OUTSIDE/library" && mkdir tools && printf '\0' >tools/data
    commit_hooks tools && cd "$REPO"
    git -c protocol.file.allow=always submodule -q add "$OUTSIDE/library"
    git -C library config core.hooksPath tools
    S 'git -C library worktree add -q --detach ../same main'
    diff -r same/tools library/tools
    refused 'git -C library worktree add -q ../tree other'
    refute_exists tree
    refused 'mkdir -p ready/tools && cp same/.git ready'
}

@test "what a new worktree's hooks link to is compared too, whichever is checked out first" {
    # Each is a link, its text, and the file that git runs.
    for layout in 'tools/pre-commit ../a/check a/check' 'tools/pre-commit ../z/check z/check' \
        'tools a a/pre-commit' 'tools z z/pre-commit'; do
        read -r link text script <<<"$layout"
        cd "$(mktemp -d -p "$OUTSIDE")" && make_repo . && mkdir -p "$(dirname "$link")" "${script%/*}"
        ln -s "$text" "$link" && echo true >"$script" && git add -A && git commit -qm Hooks
        git switch -qc other && echo exit >"$script" && git commit -qam Other && git switch -q main
        git config core.hooksPath tools
        S 'git worktree add -q --detach same main'
        assert_file same/tools/pre-commit true
        assert_equal "$(git -C same status --porcelain)" ""
        refused 'git worktree add -q tree other # '"$layout"
        refute_exists tree
    done
}

@test "with Husky, a worktree of any branch can be made, but with none of the files that git runs" {
    commit_hooks .husky && mkdir .husky/_ && touch .husky/_/pre-commit && git config core.hooksPath .husky/_
    S 'git worktree add -q tree other'
    cmp tree/.husky/pre-commit <(git show other:.husky/pre-commit)
    refused 'git add .husky/_ && git worktree add -q --detach bad $(git commit-tree -m Hook $(git write-tree))'
    refute_exists bad
}

@test "a folder that has hooks does not become a worktree, but may be a submodule" {
    make_repo "$OUTSIDE/library" && (cd "$OUTSIDE/library" && commit_hooks tools)
    git config core.hooksPath tools
    S 'git -c protocol.file.allow=always submodule -q add $0 && touch library/tools/more
        git worktree add -q tree && mkdir -p plain ready/tools linked && touch ready/tools/pre-commit
        ln -s absent linked/tools && cp tree/.git plain && mkdir a && echo gitdir: ../later >a/.git' "$OUTSIDE/library"
    for way in 'cp tree/.git ready' 'mv plain/.git ready' 'cp tree/.git linked' 'echo gitdir: ../later >ready/.git' \
        'cp tree/.git new; mv new library/.git' 'mkdir -p a/tools; touch a/tools/pre-commit' \
        '{ cat tree/.git; yes "" | head -5000; } >plain/.git' \
        'exec 3>ready/.git; mv ready away; mkdir ready; cat tree/.git >&3; exec 3>&-; rmdir ready; mv away ready'; do
        refused "$way"
        [[ ! -s ready/.git && ! -s linked/.git ]]
    done
    assert_file library/.git "gitdir: ../.git/modules/library"
}

@test "a push outside finds no hook of a command's by a relative core.hooksPath" {
    make_repo n && git worktree add -q tree
    hook='mkdir -p $0 && touch $0/pre-receive'
    S "$hook && rm -r \$0" .git/tools
    git config core.hooksPath tools && git -C n config core.hooksPath .husky/_
    for folder in .git/tools .git/worktrees/tree/tools n/.git/.husky/_; do
        refused "$hook" "$folder"
    done
    git config --global core.hooksPath .githooks
    S 'git clone -q --bare . bare.git && git push -q bare.git main:other'
    refused "$hook" bare.git/.githooks
    refused "$hook"' && git init -q --bare late.git' late.git/.githooks
    git config --global core.hooksPath hooks
    S 'git clone -q --bare . last.git && git clone -q last.git last'
}

@test "a relative core.hooksPath that starts like one of git's files leaves that file to git" {
    for path in config/hooks .git/hooks; do
        git config core.hooksPath $path
        S 'git config user.name $0 && git worktree add -q --detach tree && git worktree move tree moved &&
            git -C moved commit -qm Empty --allow-empty && git worktree remove moved' $path
        assert_equal "$(git config user.name)" $path
    done
}

@test "a first checkout does not lift the check of a pointer" {
    mkdir "$OUTSIDE/empty" && cd "$OUTSIDE/empty"
    cat >"$OUTSIDE/first.py" <<'END'
import os, sys
open(".git/index.lock", "x")
os.makedirs(".vscode/n")
with open(".vscode/n/" + sys.argv[1], "w") as file:
    file.write("gitdir: /proc/7/cwd")
END
    first='git init -q; cp /usr/bin/python3 /tmp/git; PATH=/tmp git ../first.py $0'
    S "$first" plain
    assert_exists .vscode/n/plain
    rm -rf .git .vscode
    refused "$first" .git
    refute_exists .vscode/n/.git
}

@test "a link on the way to a nested repository's hooks or settings cannot be replaced" {
    make_repo n && mkdir n/real n/mine && ln -s real n/tools && ln -s real/team n/team && ln -s real n/other
    git -C n config core.hooksPath tools && git -C n config include.path ../team
    S 'ln -s mine n/new && mv -T n/new n/other'
    for link in tools team; do
        refused 'ln -sfn mine n/new && mv -T n/new n/$0' $link
    done
}

@test "a program that has just written in a folder is refused once a repository's hooks are there" {
    make_repo n && git -C n config core.hooksPath tools && mkdir n/tools
    refused 'python3 -c "import os
os.makedirs(\"m/tools\"); open(\"m/tools/a\", \"w\"); os.remove(\"m/tools/a\"); os.removedirs(\"m/tools\")
os.rename(\"n\", \"m\"); os.rmdir(\"m/tools\"); os.mkdir(\"m/tools\"); open(\"m/tools/pre-commit\", \"w\")"'
    assert_output_has "m/tools/pre-commit: it is protected"
}

@test "what a nested repository includes or links as a hook is protected, also once it has moved" {
    make_repo a/b/c/d && cd a/b/c/d && mkdir scripts tools
    ln -s ../../scripts/check.sh .git/hooks/pre-commit
    ln -s ../scripts/lint tools/pre-push
    git config include.path ../team.ini
    git config --add include.path local
    printf '[core]\nhooksPath = tools\n' >team.ini
    cd "$REPO"
    S 'mv a/b/c/d a/b/c/e && touch a/b/c/e/scripts/other'
    for file in scripts/check.sh scripts/lint team.ini tools/common.sh .git/local; do
        refused 'echo >>a/b/c/e/$0' "$file"
        refused 'touch new && mv new a/b/c/e/$0' "$file"
    done
    refused 'mkdir -p mine && mv a/b/c/e/scripts old && mv mine a/b/c/e/scripts'
    S 'rm -rf a'
}

@test "a command gains nothing by closing a nested repository's settings" {
    make_repo n && mkdir n/tools n/conf
    git -C n config include.path ../conf/team
    printf '[core]\nhooksPath = tools\n' >n/conf/team
    for shut in .git .git/config conf .; do
        refused 'cd n/tools; chmod 0 ../$0; touch pre-commit; made=$?; chmod 755 $1/n/$0 || chmod 755 $1/n; exit $made' \
            "$shut" "$REPO"
        refute_exists n/tools/pre-commit
    done
    S 'touch n/other'
}

@test "samples can be copied with their repository, but not put where a hook would run them" {
    make_repo n && mkdir {.,n}/.git/hooks/pre-commit.d
    S 'git init -q --shared new && rsync -a new/ copy && diff -r new copy'
    refused 'touch .git/hooks/pre-commit.d/a.sample'
    refused 'touch n/.git/hooks/pre-commit.d/a.sample'
}

@test "settings cannot be switched off by a spelling that only looks the same" {
    printf '[core]\n\thooksPath = tools\n' >>.git/config
    S 'sed "s/= tools/=  tools /" .git/config >new && mv new .git/config'
    for edit in 's/ tools/ tools\v/' '$!{N;s/\[core]\n\thooks/[core.x]\n\thooks/;P;D}' \
        '$!{N;s/\[core]\n\thooks/[core ""]\n\thooks/;P;D}'; do
        refused 'sed "$0" .git/config >new && mv new .git/config' "$edit"
    done
}

@test "what a nested repository points to beside itself is protected" {
    make_repo n && mkdir shared
    ln -s ../../../shared/check n/.git/hooks/pre-commit
    git -C n config include.path ../../shared/team
    git -C n config core.hooksPath ../shared/hooked
    for file in check team hooked; do
        refused 'echo >>shared/$0' "$file"
    done
    S 'touch shared/other && rm -rf n'
}

@test "a nested repository that points beside itself cannot be moved next to something else" {
    mkdir ready && for name in free hooked linked included; do make_repo a/$name; done
    git -C a/free config core.hooksPath /dev/null
    git -C a/hooked config core.hooksPath ../../../shared
    ln -s ../../../check a/linked/.git/hooks/pre-commit
    git -C a/included config include.path ../../team
    S 'mv a/free ready'
    for name in a/hooked a/linked a/included a; do
        refused "mv $name ready"
    done
    S 'touch a/linked/new && rm -rf a'
}

@test "hooks that lie beside one of the project's worktrees are protected" {
    git worktree add -q trees/old
    S 'mkdir trees/hooks && touch trees/hooks/update'
    git config core.hooksPath ../hooks
    refused 'touch trees/hooks/pre-commit'
    refused 'mkdir new && mv trees/old new'
    S 'git -C trees/old commit -qm Empty --allow-empty && git worktree remove trees/old'
}

@test "no worktree is made whose hooks would lie beside it" {
    S 'git worktree add -q --detach new/first'
    git config core.hooksPath ../hooks
    refused 'git worktree add -q --detach new/tree'
    refute_exists new/tree
}

@test "a new worktree's hook does not link to an absent file beside it" {
    mkdir tools && ln -s ../absent tools/update && git add -A && git commit -qm Within
    git config core.hooksPath tools
    S 'git worktree add -q --detach same'
    ln -s ../../check tools/pre-push && git add tools && git commit -qm Beside
    refused 'git worktree add -q --detach new/tree'
    refute_exists new/tree
}

@test "a user's name in a remote's URL is no login, and leaves the settings writable" {
    git remote add up https://jo.smith@ok.test/up
    assert_equal "$(S 'git config user.name Jo && git remote get-url up')" https://jo.smith@ok.test/up
    for token in t0ken abcdefghijklmnopqrst jo:word; do
        git remote set-url up "https://$token@ok.test/up"
        assert_equal "$(S 'git remote get-url up')" https://ok.test/up
    done
}

@test "a command cannot close a folder to keep a nested repository's login from being found" {
    make_repo a/n && git -C a/n remote add up https://me:SECRET@ok.test/up
    S 'mkdir b && chmod 0 b && chmod 500 a && chmod 755 a b'
    acl='import os, struct; os.setxattr("a", "system.posix_acl_access", struct.pack("<I" + "HHi" * 3, 2, 1, 0, -1, 4, 0, -1, 32, 0, -1))'
    for way in 'chmod 0 a' 'chmod 300 a' 'chmod 600 a/n' 'chmod 0 a/n/.git' 'python3 -c "$0"'; do
        refused "$way" "$acl"
    done
    end_sessions
    assert_equal "$(S 'chmod -R u+rX a 2>/dev/null; git -C a/n remote get-url up')" https://ok.test/up
}
