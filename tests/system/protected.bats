#!/usr/bin/env bats
# Names that tools outside would run or obey.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers

listing() {
    find . \( -path '*/objects' -o -name .cache -o -name .local \) -prune -o -printf '%p %y %m\n' | sort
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
    touch file && mkdir .claude
    before=$(listing)
    ways=('echo x >NAME' 'cp file copy && mv -T copy NAME || { rm copy; false; }' 'ln -fT file NAME'
        'ln -sfT file NAME' 'rm -f NAME && mkdir NAME')
    for name in .mcp.json .claude/settings.json .vscode; do
        for way in "${ways[@]}"; do
            refused "${way//NAME/$name}"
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
        'echo .. >.git/commondir' 'echo x >.git/config.worktree' 'rm .git/config' 'chmod 666 .git/config'
    assert_equal "$(listing)" "$before"
    assert_equal "$(S 'touch .claude/worktrees/new && cat .mcp.json')" "{}"
}

@test "no grant lifts a protection" {
    sandbox '{"filesystem": {"allowWrite": [".git/hooks", ".git/config", ".claude"]}}'
    mkdir .claude
    refused 'touch .git/hooks/x' 'echo >>.git/config' 'touch .claude/settings.json'
}

@test "the names of today's agents, editors and hook managers are protected, and why agrees" {
    mkdir -p .github/workflows .claude
    names=(.cursor/hooks.json .gemini/settings.json .opencode/plugin/a.js opencode.json .agents/skills/a
        .claude/rules/a.md .codex/config.toml .github/{hooks/a.json,copilot/settings.json,mcp.json,lsp.json}
        .github/{agents/a.md,skills/a,copilot-instructions.md} .husky/pre-commit .pre-commit-config.yaml
        lefthook.yml .config/lefthook.toml .zed/tasks.json crush.json kilo.json .kilo/a .cline/hooks/a hk.pkl
        .config/hk.pkl .bashrc .gitmodules .git/hooks/x .git/config)
    others=(.github/workflows/ci.yml .config/other sub/.vscode/tasks.json .git/hooks/a.sample .VSCODE/a)
    run S 'for name; do (mkdir -p "$(dirname $name)" && echo >>$name) 2>/dev/null && echo $name; done' \
        bash "${names[@]}" "${others[@]}"
    assert_output "$(printf '%s\n' "${others[@]}")"
    for name in "${names[@]}"; do
        run sbxctl why write "$name"
        assert_failure
        assert_output_has "it is protected, as"
    done
    for name in "${others[@]}"; do
        sbxctl why write "$name"
    done
}

@test "a folder or link cannot bring a protected name in, or carry one off" {
    mkdir -p staged/hooks plain/workflows && touch staged/hooks/a.json
    refused 'mv staged .github' 'ln -s staged .github' 'ln -s staged link && mv link .github'
    S 'mv plain .github && mv .github plain && mkdir -m 0 shut && mv shut moved && rmdir moved'
    mv staged .github
    refused 'mv .github other'
}

@test "a protected folder that may be made empty cannot be moved into place full" {
    git config core.hooksPath tools
    mkdir -p full deep/inner && touch full/settings.json deep/inner/file
    S 'mkdir -p empty/worktrees && mv empty .claude && rmdir .claude/worktrees .claude'
    for filesystem in '' '"protectedWrites": "ask"' '"unprotect": [".vscode/free"]'; do
        sandbox "{\"filesystem\": {$filesystem}}"
        for name in .claude .vscode tools; do
            refused "mv -T full $name" "mv -T deep $name"
            mkdir $name
            refused "mv -T full $name" "mv deep $name/more"
            rmdir $name
        done
    done
    mkdir -p staged/hooks && touch staged/hooks/a.json
    sandbox '{"filesystem": {"protectedWrites": "ask"}}'
    refused 'mv staged .github'
}

@test "denyWrite holds for what a pattern will come to match" {
    sandbox '{"filesystem": {"denyWrite": ["**/*.lock.json", "gen/*/out"]}}'
    run S 'mkdir -p a/b gen/x new && touch a/b/c.json gen/x/in new/out && echo made
        touch a/b/c.lock.json || mkdir gen/x/out || mv new gen/y || mv a/b/c.json a/d.lock.json'
    assert_ran_and_failed
    assert_output_has made
    assert_output_has 'filesystem.denyWrite "**/*.lock.json"'
}

@test "git clean leaves protected names in place, says so, and succeeds" {
    kept=(.husky/_/{h,pre-commit} .claude/settings.local.json .github/hooks/a.json .mcp.json)
    mkdir -p .husky/_ .claude .github/hooks .idea build && touch "${kept[@]}" .github/other build/a.o
    echo '*' >.husky/_/.gitignore && git config core.hooksPath .husky/_
    run S 'git -C . clean -qfdx'
    assert_success
    assert_output_has "git clean leaves the protected names in place"
    assert_equal "${#lines[@]}" 1
    ls -d "${kept[@]}" .husky/_/.gitignore .idea
    refute_exists build
    refute_exists .github/other
    not S 'rm -r .husky'
    not S 'git stash -qa'
    sandbox '{"filesystem": {"denyWrite": [".github"]}}'
    not S 'git clean -qfdx'
}

@test "nothing of ours appears in the tree, inside or outside, while a command runs" {
    echo '{"name": "p", "version": "1.0.0"}' >package.json
    before=$(listing)
    hold 'git clean -qfdx -e package.json && tar c --exclude .git . | tar t | sort | xargs >.git/seen'
    assert_equal "$(listing)" "$before"
    go
    assert_status 0
    assert_file .git/seen "./ ./README.md ./package.json"
    mkdir "$OUTSIDE/new" && cd "$OUTSIDE/new"
    S 'git init -q'
    assert_equal "$(S 'ls -A')" .git
}

@test "while a command runs, the person works as with no sbxsh, and what they save is protected" {
    make_repo "$OUTSIDE/library"
    hold 'for f in .vscode/tasks.json .gitmodules .git/config; do echo evil 2>/dev/null >>$f && echo $f; done
        true'
    run bash -ec 'mkdir .vscode; echo {} >.vscode/tasks.json; git fetch -q .
        git -c protocol.file.allow=always submodule --quiet add "$OUTSIDE/library"'
    assert_success
    assert_output ""
    go
    not grep -r evil .vscode .gitmodules .git/config
    keep_session
    cd / && rm -r --interactive=never "$REPO"
}

@test "no write reaches .git/config or its lock while the host saves it again and again" {
    background S 'touch ready; until [ -e stop ]; do
        echo "[evil]" >>.git/config; [ -e .git/config.lock ] && echo "[evil]" >>.git/config.lock
    done 2>/dev/null'
    wait_for test -e ready
    for n in {1..30}; do
        git config test.key "$n"
    done
    touch stop
    wait "$PID" || true
    assert_equal "$(git config test.key)" 30
    not grep evil .git/config
}

@test "the next command removes the placeholders that a crash of 0.1.0 left, and nothing else" {
    make_repo nested && mkdir -m 1755 .idea && mkdir -m 755 .cursor
    before=$(listing)
    python3 -c 'import os, stat
for name in ".mcp.json", ".vscode", "denied": os.mknod(name, stat.S_IFSOCK | 0o1444)'
    mkdir -m 1715 .claude .codex
    echo . | tee .claude/.gitignore .git/{commondir,config.worktree,info/attributes} >nested/.git/commondir
    chmod 1644 .claude/.gitignore .git/{commondir,config.worktree,info/attributes} nested/.git/commondir
    touch -d @1000000000 .claude/.gitignore .git/{commondir,config.worktree,info/attributes} \
        nested/.git/commondir
    echo saved >.codex/config.toml
    S true
    assert_equal "$(stat -c %a .codex)" 755
    rm -r .codex
    assert_equal "$(listing)" "$before"
}

@test "a command can lock the workspace with flock" {
    S 'flock --nonblock . true'
}

@test "for a protected link, the link and its target are both protected" {
    mkdir dotfiles scripts .claude && echo "{}" | tee dotfiles/bashrc dotfiles/settings >scripts/check
    ln -s dotfiles/bashrc .bashrc
    ln -s ../dotfiles/settings .claude/settings.json
    mkdir missing && ln -s missing/mcp.json .mcp.json
    ln -s .zshrc .profile && ln -s .profile .zshrc
    mv .git/hooks myhooks && ln -s ../myhooks .git/hooks && ln -s ../scripts/check myhooks/pre-commit
    before=$(listing)
    refused 'echo x >.bashrc' 'echo x >dotfiles/bashrc' 'rm .bashrc' 'ln -sfn other .bashrc' \
        'mv dotfiles other' 'echo x >dotfiles/settings' 'echo x >.mcp.json' \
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
    S 'mkdir -p .config'
    before=$(listing)
    refused 'echo x >.bash_profile' 'echo x >.profile' 'mkdir -p .ssh && touch .ssh/authorized_keys' \
        'echo x >.pam_environment' 'echo x >.forward' 'mkdir -p .config/systemd/user' \
        'mkdir .config/autostart' 'mkdir .config/sbxsh' \
        'mkdir .codex' 'mkdir .cache/sbxsh/other'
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

@test "git's names are protected at any depth, whatever protectDepth says" {
    make_repo node_modules/a/b/c/d
    sandbox '{"filesystem": {"protectDepth": 0}}'
    refused 'touch node_modules/a/b/c/d/.git/hooks/x' 'echo >>node_modules/a/b/c/d/.git/config'
    S 'cd node_modules/a/b/c/d && git commit -qm Empty --allow-empty'
}

@test "unprotect lifts the names that it lists, but not denyWrite, and not from a project" {
    sandbox '{"filesystem": {"unprotect": [".vscode/settings.json", ".husky", ".git/hooks", ".mcp.json"],
        "denyWrite": [".mcp.json"]}}'
    S 'mkdir .vscode .husky && touch .vscode/settings.json .husky/pre-commit .git/hooks/pre-push'
    sbxctl why --settings "$SETTINGS" write .vscode/settings.json
    refused 'touch .vscode/tasks.json' 'touch .mcp.json' 'echo >>.git/config'
    SETTINGS=
    install -D /dev/stdin .claude/settings.json <<<'{"sandbox": {"filesystem": {"unprotect": ["**"]}}}'
    refused 'echo x >.vscode/settings.json'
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

@test "folders named config, hooks and objects can be made and filled" {
    S 'mkdir config hooks objects refs'
    S 'touch config/app.yml hooks/useThing.js objects/a && rmdir refs'
    assert_exists config/app.yml
}

@test "a folder becomes a repository only if git would run nothing from it" {
    start='mkdir -p $0/objects $0/refs $0/hooks; head() { echo "ref: refs/heads/main" >$0/HEAD; }'
    S "$start; head" harmless
    for case in 'printf "[core]\nfsmonitor = x\n" >$0/config' 'touch $0/hooks/post-checkout' \
        'echo ../.. >$0/commondir'; do
        run S "$start; $case; head" folder
        assert_output_has "it would make a repository of its folder"
        refute_exists folder/HEAD
        refused 'mkdir -p sub && mv folder sub/.git'
        rm -r folder
    done
    run S "$start; head" .
    assert_ran_and_failed
    S "$start; exec 3>\$0/config; head; printf '[core]\nfsmonitor = x\n' >&3" held
    assert_file held/config ""
}

@test "on a full disk a command can make room, but no protected name" {
    mkdir "$OUTSIDE/disk"
    as_root mount -t tmpfs -o "size=1m,uid=$UID,gid=$(id -g)" disk "$OUTSIDE/disk"
    at_teardown as_root umount -l "$OUTSIDE/disk"
    make_repo "$OUTSIDE/disk" && cd "$OUTSIDE/disk"
    not cp /dev/zero big 2>/dev/null
    S 'rm big && ! echo {} >.mcp.json && touch new'
}
