#!/usr/bin/env bats
# git in a repository that has hidden files.

load helpers

track_secret() {
    mkdir -p "$(dirname "$1")"
    echo SECRET >"$1"
    git add -A && git commit -qm "Add a secret"
}

@test "git works around a tracked file that is hidden, and never stages its cover" {
    echo '*.env filter=other text' >.gitattributes
    track_secret 'conf/my [prod].env'
    for allowed in false true; do
        sandbox "{\"filesystem\": {\"denyRead\": [\"**/*.env\"], \"allowGitConfig\": $allowed}}"
        run S 'set -e; grep -r SECRET conf || true; git diff; git status --porcelain
            echo x >>README.md; git stash -q; git stash show --name-only; git stash pop -q
            git add -A; git commit -qam Inside; git show --name-only --format='
        assert_success
        assert_output $'README.md\nREADME.md'
    done
    sandbox '{"filesystem": {"denyRead": ["**/*.env"]}}'
    S 'env -i HOME=$HOME git add -A'
    S 'env -i git add -A'
    assert_equal "$(git status --porcelain)" ""
    assert_file 'conf/my [prod].env' SECRET
    refute_exists .git/info/attributes
    S 'git remote add origin /elsewhere && git gc -q'
}

@test "a git with no environment passes over a hidden tracked file, also with no /etc/gitconfig" {
    track_secret .env
    if [[ -e /etc/gitconfig ]]; then
        as_root mv /etc/gitconfig{,.away}
        at_teardown as_root mv /etc/gitconfig{.away,}
    fi
    sandbox '{"filesystem": {"denyRead": [".env"]}}'
    S 'touch new && env -i git add -A'
    assert_equal "$(git status --porcelain)" "A  new"
    refute_exists /etc/gitconfig
}

@test "the deletion of a hidden tracked file is not staged, also in a hidden folder" {
    mkdir many && touch many/{1..101}
    track_secret .env && track_secret vault/key
    for hidden in .env vault many; do
        sandbox "{\"filesystem\": {\"denyRead\": [\"$hidden\"]}}"
        run S 'git rm -qr --cached . && git add .'
        assert_failure
        assert_output_has "blocked writing $REPO/$hidden"
        assert_output_has ": it is hidden"
        assert_equal "$(git status --porcelain)" ""
    done
}

@test "git discards changes beside a hidden tracked file or folder, but brings in no other version" {
    track_secret vault/deep/key
    git switch -qc other && echo other | tee README.md >vault/deep/key && git commit -qam Other
    git switch -q main && echo MINE >vault/deep/key
    for hidden in vault/deep/key vault; do
        sandbox "{\"filesystem\": {\"denyRead\": [\"$hidden\"]}}"
        for command in 'reset --hard' 'checkout -- .' 'restore .' 'checkout -f' stash; do
            git reset -q && echo edit >>README.md
            S "git $command"
            assert_equal "$command: $(git status --porcelain)" "$command:  M vault/deep/key"
        done
        for command in 'reset --hard other' 'checkout other .' 'restore -s other .' 'rm -rf vault'; do
            run S "git $command"
            assert_failure
            assert_output_has "the work tree is as it was"
            assert_equal "$command: $(git status --porcelain)" "$command:  M vault/deep/key"
        done
    done
    assert_file vault/deep/key MINE
    touch vault/deep/untracked
    not S 'cat vault/deep/key | grep MINE || test -e vault/deep/untracked'
}

@test "a sparse checkout works beside a hidden tracked file, once info/attributes exists" {
    track_secret docs/a && track_secret other/b && track_secret .env
    sandbox '{"filesystem": {"denyRead": [".env"]}}'
    run S 'git sparse-checkout set docs'
    assert_output_has 'until "attributes" and "exclude" exist'
    touch .git/info/attributes
    S 'git sparse-checkout set docs'
    refute_exists other/b
}

@test "a hidden tracked file in a nested repository is no change to git" {
    make_repo a/b/c && cd a/b/c && track_secret .env && cd "$REPO"
    sandbox '{"filesystem": {"denyRead": ["**/.env"]}}'
    assert_equal "$(S 'cd a/b/c && git add -A && git status --porcelain' 2>&1)" ""
}

@test "changes that the host made to a hidden tracked file are neither staged nor lost" {
    track_secret .env
    echo "NEWER SECRET" >.env
    sandbox '{"filesystem": {"denyRead": [".env"]}}'
    run S 'git diff; git add -A; git stash; git checkout .env; git reset --hard'
    assert_output_has "No local changes to save"
    refute_output_has NEWER
    assert_equal "$(git status --porcelain)" " M .env"
    assert_file .env "NEWER SECRET"
}

@test "tracked files in a hidden folder are no change to git, also beside a part that is reopened" {
    for name in key shut/key way/key way/open/file; do
        track_secret "vault/$name"
    done
    ln -s key vault/shut/link && git add -A && git commit -qm Link
    for reopened in '' '"vault/way/open"'; do
        sandbox "{\"filesystem\": {\"denyRead\": [\"vault\"], \"allowRead\": [$reopened]}}"
        run S 'cat vault/{,shut/,way/}key; ls vault'
        assert_output_has "cat: vault/shut/key: Permission denied"
        assert_output_has "cannot open directory 'vault'"
        refute_output_has SECRET
        S 'echo >>notes && git add -A && git commit -qam Inside'
        assert_equal "$(S 'git status --porcelain' 2>/dev/null)" ""
        assert_equal "$(git status --porcelain)$(git show --format= --name-only)" notes
    done
    assert_equal "$(S 'cat vault/way/open/file')" SECRET
}

@test "what the host commits in a hidden folder during a session is not staged as deleted" {
    track_secret vault/open/file
    sandbox '{"filesystem": {"denyRead": ["vault"], "allowRead": ["vault/open"]}}'
    keep_session
    track_secret vault/new/key
    S 'touch notes && git add -A'
    assert_equal "$(git status --porcelain)" "A  notes"
}

@test "files in a writable part of a hidden folder can be staged" {
    track_secret vault/key
    track_secret vault/open/file
    echo SECRET >vault/untracked
    sandbox '{"filesystem": {"denyRead": ["vault"], "allowWrite": ["vault/open"]}}'
    S 'echo more | tee vault/open/{file,new} && git add vault/open/{file,new} && git add -A'
    assert_equal "$(git status --porcelain)" $'M  vault/open/file\nA  vault/open/new\n?? vault/untracked'
}

@test "untracked hidden files do not stop git" {
    mkdir vault && echo SECRET | tee .env >vault/key
    sandbox '{"filesystem": {"denyRead": [".env", "vault"]}}'
    run S 'touch new && git add -A && git status --porcelain && git stash -qu && git clean -fd'
    assert_success
    assert_output "A  new"
    assert_file .env SECRET
}

@test "20,000 files under a denied folder take one mount" {
    mkdir vault && (cd vault && seq 20000 | xargs touch)
    few=$(S 'wc -l </proc/self/mountinfo')
    sandbox '{"filesystem": {"denyRead": ["vault/**"]}}'
    # The second mount is for info/exclude.
    assert_equal "$(S 'ls vault; wc -l </proc/self/mountinfo')" $((few + 2))
}

@test "a hidden file that a command makes does not stop git" {
    sandbox '{"filesystem": {"denyRead": [".env"]}}'
    run S 'echo x >.env; while [ -r .env ]; do sleep 0.02; done; git add -A && git status --porcelain'
    assert_success
    assert_output ""
}

@test "a hidden tracked file is known in every form of index" {
    rm -rf .git && git init -q --object-format=sha256
    mkdir -p conf && touch conf/.en conf/.env.example conf/a
    track_secret conf/.env
    sandbox '{"filesystem": {"denyRead": ["conf/.env"]}}'
    for form in '--index-version 4' --split-index '--index-version 2 --skip-worktree conf/.en'; do
        read -ra options <<<"$form"
        git update-index "${options[@]}"
        run S 'git diff && git add -A && git status --porcelain'
        assert_success
        assert_output ""
    done
}

@test "the parts of a split index are read within one budget, and the file stays hidden" {
    skip_if_sanitized "it has a bound on memory"
    track_secret .env
    sandbox '{"filesystem": {"denyRead": [".env"]}}'
    printf 'DIRC\0\0\0\2\0\0\0\0' | tee .git/sharedindex.{1..50} >/dev/null
    truncate -s 500M .git/sharedindex.*
    ulimit -v $((1500 * 1024))
    run S 'cat .env; echo ran'
    assert_success
    assert_output_has ran
    refute_output_has SECRET
}
