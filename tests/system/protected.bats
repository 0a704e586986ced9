#!/usr/bin/env bats
# Names that tools outside would run or obey, and the placeholders for absent ones.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers

listing() {
    end_sessions
    as_it_stands "$@"
}

as_it_stands() {
    find "${1:-.}" \( -path '*/objects' -o -name refusals.jsonl \) -prune -o -printf '%p %y %m\n' | sort
}

listing_is() {
    [[ $(as_it_stands) == "$1" ]]
}

refused() {
    local attempt
    for attempt; do
        run S "$attempt"
        assert_ran_and_failed || fail "the command: $attempt"
    done
}

# Starts a command that runs $1 once `go` is called.
hold() {
    background S "touch .git/ready; until [ -e .git/go ]; do sleep 0.02; done; ${1:-true}"
    wait_for test -e .git/ready
    rm .git/ready
}

go() {
    touch .git/go
    status=0
    wait "$PID" || status=$?
    rm .git/go
}

@test "an absent protected name cannot be made by write, rename, link or symlink" {
    touch file
    before=$(listing)
    ways=('echo x >NAME' 'cp file copy && mv -T copy NAME || { rm copy; false; }' 'ln -fT file NAME'
        'ln -sfT file NAME' 'rm -f NAME && mkdir NAME')
    for name in .mcp.json .claude/settings.json .claude/commands .bashrc .vscode .gitmodules; do
        for way in "${ways[@]}"; do
            refused "mkdir -p .claude; ${way//NAME/$name}"
        done
    done
    assert_equal "$(listing)" "$before"
    for way in "${ways[@]}"; do
        S "${way//NAME/ordinary}"
    done
}

@test "a present protected name can be read, but not changed, removed or renamed" {
    mkdir -p .claude/commands .claude/worktrees .vscode
    echo "{}" | tee .mcp.json .claude/settings.json .claude/commands/a.md >.vscode/tasks.json
    before=$(listing)
    refused 'echo x >.mcp.json' 'rm .mcp.json' 'mv .mcp.json other' 'chmod 777 .mcp.json' \
        'ln .mcp.json other' 'echo x >.claude/settings.json' 'touch .claude/commands/b.md' \
        'touch .claude/settings.local.json' 'mv .claude other' 'mv .vscode other' 'mv .git other' \
        'echo x >>.git/config' 'touch .git/hooks/pre-commit' 'mv .git/hooks .git/other' \
        'echo .. >.git/commondir' 'echo x >.git/config.worktree'
    assert_equal "$(listing)" "$before"
    assert_equal "$(S 'cat .mcp.json && touch .claude/worktrees/new')" "{}"
}

@test "no grant lifts a protection" {
    sandbox '{"filesystem": {"allowWrite": [".git/hooks", ".git/config", ".claude"]}}'
    mkdir .claude
    refused 'touch .git/hooks/x' 'echo >>.git/config' 'touch .claude/settings.json'
}

@test "git sees no placeholder, inside or outside" {
    echo new >untracked
    hold 'git status --porcelain >.git/seen; git add -A && git diff --cached --name-only >>.git/seen &&
        git stash -qu && mkdir junk && git clean -fd >>.git/seen'
    assert_equal "$(git status --porcelain 2>&1)" "?? untracked"
    assert_equal "$(git add -An . 2>&1)" "add 'untracked'"
    assert_equal "$(git clean -nd 2>&1)" "Would remove untracked"
    go
    assert_status 0
    assert_file .git/seen $'?? untracked\nuntracked\nRemoving junk/'
}

@test "the host can save into .claude while a command runs, and the command cannot change that" {
    hold 'echo x >.claude/settings.local.json'
    echo '{}' >.claude/settings.local.json
    go
    assert_ran_and_failed
    assert_equal "$(listing .claude)" $'.claude d 755\n.claude/settings.local.json f 644'
    assert_file .claude/settings.local.json '{}'
}

@test "a protected name is covered again after the host replaces, moves or removes it" {
    echo mine >.bashrc
    hold 'for f in .git/config .bashrc .mcp.json; do echo evil >>$f && echo $f; done >.git/written'
    git config test.key value
    mv .bashrc .bashrc.old && echo new >.bashrc
    rm .mcp.json
    wait_for covered .git/config
    wait_for covered .bashrc
    wait_for covered .mcp.json
    go
    assert_file .git/written ""
    wait_for not test -e .mcp.json
}

@test "covers are kept up when inotify is used up" {
    background strace -f -o /dev/null -e inject=inotify_init1:error=EMFILE sbxsh -c \
        'touch ready; until [ -e go ]; do sleep 0.02; done; echo evil >>.git/config'
    wait_for test -e ready
    git config test.key value
    wait_for covered .git/config
    touch go
    status=0
    wait "$PID" || status=$?
    assert_status 1
}

@test "fifty commands at once all stay protected, and leave nothing" {
    before=$(listing)
    pids=()
    for n in {1..50}; do
        background S "sleep 0.0$((n % 9)); ! echo x 2>/dev/null >.mcp.json &&
            ! echo x 2>/dev/null >.git/commondir && test -z \"\$(git status --porcelain 2>&1)\""
        pids+=("$PID")
    done
    for pid in "${pids[@]}"; do
        wait "$pid"
    done
    assert_equal "$(listing)" "$before"
}

@test "a command that ends leaves the placeholders of one that runs" {
    hold 'echo x >.mcp.json'
    inode=$(stat -c %i .mcp.json)
    S true
    assert_equal "$(stat -c %i .mcp.json)" "$inode"
    go
    assert_ran_and_failed
    wait_for not test -e .mcp.json
}

@test "placeholders go when sbxsh is killed" {
    before=$(listing)
    hold
    assert_exists .mcp.json
    kill -KILL "$PID"
    wait_for listing_is "$before"
}

@test "placeholders that a crash left are taken over and removed by the next command" {
    before=$(listing)
    hold
    kill -KILL "$(pgrep -nx sbxsh-init)"
    # Init can look gone before the kernel has ended the command.
    wait_for gone "$PID"
    go
    assert_status 125
    assert_exists .mcp.json
    git status --porcelain
    refused 'echo x >.mcp.json'
    assert_equal "$(listing)" "$before"
}

@test "a command can lock the workspace with flock" {
    S 'flock --nonblock . true'
}

@test "for a protected link, the link and its target are both protected" {
    mkdir dotfiles scripts .claude && echo "{}" | tee dotfiles/bashrc dotfiles/settings >scripts/check
    ln -s dotfiles/bashrc .bashrc
    ln -s ../dotfiles/settings .claude/settings.json
    ln -s missing/mcp.json .mcp.json
    ln -s .zshrc .profile && ln -s .profile .zshrc
    mv .git/hooks myhooks && ln -s ../myhooks .git/hooks && ln -s ../scripts/check myhooks/pre-commit
    before=$(listing)
    refused 'echo x >.bashrc' 'echo x >dotfiles/bashrc' 'rm .bashrc' 'ln -sfn other .bashrc' \
        'mv dotfiles other' 'echo x >dotfiles/settings' 'mkdir -p missing && echo x >.mcp.json' \
        'rm .mcp.json' 'rm .zshrc' 'rm .profile' 'rm .git/hooks' 'touch myhooks/post-commit' \
        'echo x >scripts/check'
    assert_equal "$(listing)" "$before"
    assert_equal "$(S 'cat .bashrc && touch dotfiles/other scripts/other')" "{}"
}

@test "dotfiles of the home are protected where they link into the workspace" {
    echo mine >bashrc && ln -s "$REPO/bashrc" "$HOME/.bashrc"
    refused 'echo x >>bashrc' 'rm bashrc'
}

@test "a writable home keeps its start-up and login files, and logins outside still work" {
    sandbox '{"workspaces": ["~"]}'
    echo 'echo from profile' >"$HOME/.profile"
    cd "$HOME"
    S true
    before=$(listing)
    refused 'echo x >.bash_profile' 'echo x >.profile' 'mkdir -p .ssh && touch .ssh/authorized_keys' \
        'echo x >.pam_environment' 'echo x >.forward' 'mkdir -p .config/systemd/user' \
        'touch .config/autostart/a.desktop' 'mv .config other' 'touch .config/sbxsh/policy.conf' \
        'touch .claude/settings.json' 'mkdir .cache/sbxsh/other'
    assert_equal "$(listing)" "$before"
    assert_equal "$(sbxsh --settings "$SETTINGS" -lc 'mkdir -p .config/tool' 2>&1)" "from profile"
}

@test "sbxsh and its settings are protected when they lie in the workspace" {
    cp -r "$CHECKOUT/build" build && chmod -R u+w build
    echo '{}' >settings.json
    run build/bin/sbxsh --settings settings.json -c 'touch build/other
        for f in build/bin/sbxsh build/libexec/sbxsh/* settings.json build; do mv $f $f.moved; done'
    assert_equal "$(find . -name '*.moved')" ""
    assert_exists build/other
}

@test "the current folder and those up to the workspace are protected too" {
    mkdir -p a/b && touch a/b/file
    cd a/b
    export SBXSH_WORKSPACE=$REPO
    refused 'touch .bashrc' 'touch .mcp.json' 'touch ../.mcp.json' 'touch ../../.bashrc' \
        'mkdir -p ../.claude/skills'
    S 'touch ../other'
}

@test "repositories are protected down to protectDepth" {
    make_repo one && make_repo a/two && make_repo a/b/three
    touch one/.mcp.json
    refused 'touch one/.git/hooks/x' 'echo >>a/two/.git/config' 'echo x >one/.mcp.json' 'mv a other'
    S 'touch a/b/three/.git/hooks/x && git -C one commit -qm Empty --allow-empty'
    sandbox '{"filesystem": {"protectDepth": 3}}'
    refused 'touch a/b/three/.git/hooks/y'
    sandbox '{"filesystem": {"protectDepth": 0}}'
    S 'rm -rf one'
}

@test "a long search for repositories is made once a session, and its finds stay protected" {
    mkdir -p packages/{1..40} && make_repo packages/one
    keep_session
    strace -y -e trace=getdents64 -o "$OUTSIDE/calls" sbxsh -c true
    assert_has "$(<"$OUTSIDE/calls")" "$REPO>"
    refute_has "$(<"$OUTSIDE/calls")" "$REPO/packages>"
    S 'touch packages/one/file'
    refused 'touch packages/one/.git/hooks/x' 'mv packages/one packages/other'
    mv packages/one packages/moved
    refused 'touch packages/moved/.git/hooks/x'
    make_repo packages/two
    end_sessions
    refused 'touch packages/two/.git/hooks/x'
}

@test "a short search finds a repository that is newer than the session" {
    keep_session
    make_repo one
    S 'touch one/file'
    refused 'touch one/.git/hooks/x'
}

@test "starting in a protected folder grants nothing" {
    mkdir -p .claude/commands/sub .vscode .claude/worktrees/task
    for folder in .git/hooks .claude .claude/commands/sub .vscode; do
        cd "$REPO/$folder"
        refused 'touch settings.json'
    done
    cd "$REPO/.git"
    refused 'echo >>config' 'touch hooks/x'
    cd "$REPO/.claude/worktrees/task"
    S 'touch file'
    mkdir -p "$REPO/conf/idea" && ln -s conf/idea "$REPO/.idea" && cd "$REPO/conf/idea"
    refused 'touch workspace.xml'
}

@test "npm packs no placeholder but that of .gitmodules, and the names stay protected" {
    echo '{"name": "p", "version": "1.0.0"}' >package.json
    assert_equal "$(S 'tar tf "$(npm pack --offline --silent)"' | LC_ALL=C sort | xargs)" \
        "package/.gitmodules package/README.md package/package.json"
    refused 'echo x >.mcp.json' 'rm .mcp.json' 'mv package.json .mcp.json'
}

@test "folders named config, hooks and objects can be made and filled" {
    S 'mkdir config hooks objects refs'
    S 'touch config/app.yml hooks/useThing.js objects/a && rmdir refs'
    assert_exists config/app.yml
}

@test "a new HEAD that completes a bare repository is moved aside" {
    run S 'echo "ref: refs/heads/main" >HEAD'
    assert_output ""
    run S 'mkdir objects refs'
    assert_success
    assert_output_has "sbxsh: moved $REPO/HEAD to HEAD.sbxsh-"
    refute_exists HEAD
    assert_file HEAD.sbxsh-* "ref: refs/heads/main"
}

@test "HEAD is moved aside also when sbxsh is killed" {
    background S 'git init -q --bare . && touch ready && sleep 100'
    wait_for test -e ready
    kill -KILL "$PID"
    wait_for not test -e HEAD
}

@test "HEAD is moved aside although its folder is shut, or it is covered" {
    mkdir -p "$HOME/work/sub" && cd "$HOME/work/sub"
    as_root chgrp daemon . ..
    export SBXSH_WORKSPACE=$HOME/work
    for shut in 'chmod 555 .' 'chmod 0 .. .' true; do
        run S "touch HEAD 2>/dev/null; mkdir objects refs; $shut"
        assert_output_has "sbxsh: moved $PWD/HEAD"
        chmod 755 "$HOME/work" "$PWD"
        refute_exists HEAD
        rmdir objects refs
        [[ $shut != 'chmod 0'* ]] || touch HEAD
    done
}

@test "in a repository HEAD is moved aside at once, and a command that persists is ended" {
    run S 'mkdir objects refs; while :; do touch HEAD; sleep 0.02; done'
    assert_status 125
    assert_output_has "sbxsh: moved $REPO/HEAD"
    assert_output_has "keeps making files"
    refute_exists HEAD
}

@test "a sticky folder is not taken for a placeholder" {
    mkdir -m 1755 .claude .vscode "$OUTSIDE/drop"
    sbxsh --add-dir "$OUTSIDE/drop" -c true
    assert_equal "$(stat -c %a .claude .vscode "$OUTSIDE/drop")" $'1755\n1755\n1755'
}

@test "on a full disk a command can make room, but no protected name" {
    for limit in size=1m nr_inodes=100; do
        mkdir "$OUTSIDE/$limit"
        as_root mount -t tmpfs -o "$limit,uid=$UID,gid=$(id -g)" disk "$OUTSIDE/$limit"
        at_teardown as_root umount "$OUTSIDE/$limit"
        make_repo "$OUTSIDE/$limit" && cd "$OUTSIDE/$limit"
        not sh -c 'for n in $(seq 100); do head -c 20000 /dev/zero >big$n || exit; done' 2>/dev/null
        run S 'rm big* && ! echo .. >.git/commondir && ! echo {} >.mcp.json && touch /tmp/file'
        assert_success
        assert_output_has "the disk is too full"
        assert_equal "$(S 'touch new && git status --porcelain' 2>&1)" "?? new"
    done
}
