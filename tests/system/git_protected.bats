#!/usr/bin/env bats
# git on a tracked file that is protected: it completes, or changes nothing.

load helpers

# The branch "other" changes $1, and files of each kind on both sides of it.
diverge() {
    mkdir -p "$(dirname "$1")" gone
    echo old | tee "$1" ./-first last gone/file >/dev/null
    chmod +x last && ln -s last link
    git add -A && git commit -qm Old
    git switch -qc other
    echo new | tee "$1" ./-first last >/dev/null
    git rm -qr gone link && mkdir added && touch added/file
    git add -A && git commit -qm New
    git switch -q main
}

state() {
    git rev-parse HEAD && git status --porcelain --branch
    find . -name .git -prune -o -type d -print -o -printf '%p %y %m %s %l %T@\n' | sed 's/ l 777.*//' | sort
    cat ./-first last
}

changes_nothing() {
    local before
    before=$(cd "$REPO" && state)
    run S "$1"
    assert_failure
    assert_output_has "sbxsh: blocked writing $REPO/$2"
    assert_output_has "the work tree is as it was"
    assert_equal "$(cd "$REPO" && state)" "$before"
}

# Answers each request with $1, and keeps it in $OUTSIDE/asked.
approver() {
    printf '#!/bin/sh\ncat >>%s/asked; echo %s\n' "$OUTSIDE" "$1" >"$OUTSIDE/approver"
    chmod +x "$OUTSIDE/approver"
    sandbox "{\"approver\": \"$OUTSIDE/approver\", \"filesystem\": {\"protectedWrites\": \"ask\"}}"
}

@test "each way to update the work tree changes nothing if it would change a protected file" {
    diverge .vscode/settings.json
    echo edit >>README.md
    for command in 'checkout other' 'merge other' 'merge --no-ff -m M other' 'reset --hard other' \
        'cherry-pick other' 'checkout other -- .' '-c checkout.workers=2 -c checkout.thresholdForParallelism=1 switch other' \
        'diff main other | git apply' 'rm -rf .' 'restore --source other .' 'rebase --autostash other || { git rebase --abort; false; }'; do
        [[ $command != rebase* ]] || git checkout -q README.md
        changes_nothing "git $command" .vscode/settings.json
    done
}

@test "a branch that adds or removes a protected name is refused whole, and works outside" {
    diverge file
    git switch -q other && echo '{}' >.mcp.json && touch .gitmodules
    git add -A && git commit -qm Add && git switch -q main
    changes_nothing 'git switch other' .gitmodules
    keep_session
    git switch -q other
    changes_nothing 'git switch main' .gitmodules
}

@test "from a subfolder, or past denyWrite or a hidden file, git changes nothing either" {
    diverge sub/file
    for key in denyWrite denyRead; do
        sandbox "{\"filesystem\": {\"$key\": [\"sub/file\"]}}"
        changes_nothing 'git status >/dev/null; git switch other' sub/file
    done
    SETTINGS=
    cd sub
    changes_nothing 'git switch other' ""
}

@test "a refused stash leaves the untracked files where they were" {
    diverge .mcp.json
    mkdir fresh && echo fresh | tee fresh/file 0 >zz && echo edit >>last
    S 'git stash -qu && test ! -e zz && git stash pop -q'
    echo edit >>.mcp.json
    changes_nothing 'git stash -u' .mcp.json
    git checkout -q .mcp.json && mkdir .vscode
    changes_nothing 'git stash -u' .vscode
    touch .vscode/settings.json
    changes_nothing 'git stash -u' .vscode/settings.json
}

@test "a sparse checkout leaves protected files in place, and fails whole if it would make one" {
    mkdir .vscode docs && touch docs/a && ln -s tasks.json .vscode/link
    diverge .vscode/tasks.json
    git switch -qc plain && echo edit >>last && git commit -qam Plain && git switch -q main
    S 'git sparse-checkout set docs && git switch -q plain'
    refute_exists gone
    assert_equal "$(git status --porcelain; cat .vscode/link)" old
    git sparse-checkout set docs
    run S 'git sparse-checkout set .vscode'
    assert_failure
    assert_output_has "the work tree is as it was"
    assert_equal "$(git status --porcelain; ls docs)" a
}

@test "submodules that git has updated on its way are put back too" {
    make_repo "$OUTSIDE/inner" && make_repo "$OUTSIDE/library"
    git config --global protocol.file.allow always
    git -C "$OUTSIDE/library" submodule -q add "$OUTSIDE/inner" && git -C "$OUTSIDE/library" commit -qm Inner
    git submodule -q add "$OUTSIDE/library" && git submodule -q update --init --recursive
    echo old >opencode.json && git add opencode.json && git commit -qm Library && git switch -qc ahead
    for top in library/inner library; do
        git -C $top switch -q --detach && mkdir $top/new && touch $top/new/file && echo more >>$top/README.md
        git -C $top add -A && git -C $top commit -qm Ahead
    done
    git commit -qam Ahead && git switch -qc changed && echo new >opencode.json && git commit -qam Changed
    git config --global submodule.recurse true
    git switch -q main && git -C library switch -q main
    for way in 'switch changed' 'reset --hard changed'; do
        run S "git $way"
        assert_failure
        assert_output_has "the work tree is as it was"
        assert_equal "$(git status --porcelain)" ""
        assert_equal "$(git -C library branch --show-current)" main
    done
    S 'git switch -q ahead'
    assert_exists library/inner/new/file
    assert_equal "$(git status --porcelain)" ""
}

@test "hundreds of files are put back" {
    mkdir many && for n in {1..200}; do echo "$n" >"many/$n"; done
    diverge opencode.json
    git switch -q other && git rm -qr many && git commit -qm Remove && git switch -q main
    changes_nothing 'git switch other' opencode.json
}

@test "git completes where it would write a protected file as it is, or the name is unprotected" {
    diverge .mcp.json
    touch -d yesterday .mcp.json
    assert_equal "$(S 'git reset -q --hard && git status --porcelain' 2>&1)" ""
    sandbox '{"filesystem": {"unprotect": [".mcp.json"]}}'
    S 'git switch -q other'
    assert_file .mcp.json new
}

@test "a clone may bring its own names, below the workspace or as the first thing in it" {
    diverge .vscode/settings.json
    mkdir "$OUTSIDE/empty" && cd "$OUTSIDE/empty"
    not S 'mkdir .vscode'
    S 'git clone -q $0 . && git clone -q $0 below && git -C below switch -q other' "$REPO"
    assert_file .vscode/settings.json old
    assert_file below/.vscode/settings.json new
    not S 'git switch -q other'
    S 'rm -rf below'
}

@test "a first checkout brings in only the names of its own work tree" {
    make_repo "$OUTSIDE/source" && cd "$OUTSIDE/source" && mkdir hooks && touch hooks/a.json
    git add -A && git commit -qm Hooks && cd "$REPO"
    S 'git clone -q $0 plain' "$OUTSIDE/source"
    not S 'git clone -q $0 .github' "$OUTSIDE/source"
    refute_exists .github/hooks
}

@test "a new worktree gets its tracked hooks, which are protected from then on" {
    diverge tools/pre-commit
    git config core.hooksPath tools
    S 'git worktree add -q --detach tree main'
    assert_file tree/tools/pre-commit old
    assert_equal "$(git -C tree status --porcelain)" ""
    not S 'echo x >>tree/tools/pre-commit'
    S 'git worktree remove tree'
}

@test "a nested repository keeps its tracked hooks when git is refused a change to them" {
    make_repo inner && cd inner && diverge tools/pre-commit
    git config core.hooksPath tools
    before=$(state)
    cd "$REPO"
    for command in 'switch other' 'rm -rq .'; do
        run S "git -C inner $command"
        assert_output_has "the work tree is as it was"
        assert_equal "$(cd inner && state)" "$before"
    done
    S 'rm -rf inner'
}

@test "what a person edits while git awaits approval outlasts a no" {
    diverge .mcp.json
    approver deny
    echo "echo mine >>$REPO/last; echo mine >$REPO/added/file; echo deny" |
        sed -i -e '2r /dev/stdin' -e 2d "$OUTSIDE/approver"
    run S 'git switch other'
    assert_failure
    assert_output_has "not all of its changes could be taken back"
    assert_file last $'new\nmine'
    assert_file added/file mine
    assert_file ./-first old
}

@test "with protectedWrites set to ask, git's changes are one request, and a no changes nothing" {
    diverge .vscode/settings.json
    git switch -q other && echo '{}' >.mcp.json && git add -A && git commit -qm Add && git switch -q main
    approver deny
    changes_nothing 'git switch other' .
    assert_output_has "was denied by"
    rm "$OUTSIDE/asked"
    approver allow
    S 'git switch -q other'
    assert_equal "$(git status --porcelain --branch)" "## other"
    assert_equal "$(jq -r .kind "$OUTSIDE/asked")" write
    assert_has "$(jq -r .diff "$OUTSIDE/asked")" $'@@ -1,1 +1,1 @@\n-old\n+new'
    assert_has "$(jq -r .diff "$OUTSIDE/asked")" "+++ $REPO/.mcp.json"
}

@test "each kind of write is asked about once, and lands only after a yes" {
    mkdir .vscode && echo old >.vscode/a
    ways=('echo new >.vscode/a' 'sed -i s/old/new/ .vscode/a' 'echo new >b && mv b .vscode/a'
        'echo new >>.vscode/b' 'rm .vscode/a' 'git config core.pager new')
    for way in "${ways[@]}"; do
        approver deny
        run S "$way"
        assert_failure || fail "$way"
        assert_output_has "was denied by"
        assert_equal "$(cat .vscode/*; git config core.pager)" old
        approver allow
        S "$way"
        [[ $(cat .vscode/* 2>&1; git config core.pager) != old ]] || fail "$way has not landed"
        assert_equal "$way $(wc -l <"$OUTSIDE/asked")" "$way 2"
        rm -f .vscode/* "$OUTSIDE/asked" && echo old >.vscode/a
    done
    SETTINGS=${SETTINGS/\"ask\"/\"ask\", \"denyWrite\": [\".vscode\"]}
    not S 'echo new >.vscode/a'
    refute_exists "$OUTSIDE/asked"
}

@test "a person sees the diff, and the command waits for their answer" {
    echo old >.mcp.json
    sandbox '{"filesystem": {"protectedWrites": "ask"}}'
    background S 'printf "new\033[2J\n" >.mcp.json'
    wait_for sh -c 'sbxctl pending | grep -q asks'
    run sbxctl pending
    assert_output_has "asks to change $REPO/.mcp.json"
    assert_output_has $'| -old\n    | +new\\x1b[2J'
    assert_file .mcp.json old
    sbxctl approve "${output%% *}"
    wait "$PID"
    assert_file .mcp.json $'new\033[2J'
}
