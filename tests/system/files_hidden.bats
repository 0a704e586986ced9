#!/usr/bin/env bats
# What a command cannot read.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers
load files/helpers

@test "denyRead hides files and folders, by name, glob or link" {
    mkdir -p app/api "$OUTSIDE/vault"
    echo SECRET | tee .env app/api/.env "$OUTSIDE/vault/key" >"$OUTSIDE/target"
    ln -s "$OUTSIDE/target" "$OUTSIDE/link"
    read_all='cat .env app/api/.env $0/vault/key $0/link $0/target'
    assert_equal "$(S "$read_all" "$OUTSIDE" | grep -c SECRET)" 5
    files "{\"denyRead\": [\"**/.env\", \"$OUTSIDE/vault/**\", \"$OUTSIDE/link\"]}"
    run S "$read_all; ls \$0/vault; ln .env hard; cat hard; echo x >.env" "$OUTSIDE"
    refute_output_has SECRET
    assert_output_has "cat: .env: Permission denied"
    assert_file .env SECRET
}

@test "of two rules for reading, the narrower wins" {
    mkdir -p "$HOME/open/shut"
    echo hidden >"$HOME/file" && echo shown >"$HOME/open/file" && echo hidden >"$HOME/open/shut/file"
    files '{"denyRead": ["~/", "~/open/shut"], "allowRead": [".", "~/open"]}'
    run S 'cat ~/file ~/open/file ~/open/shut/file 2>/dev/null; touch here && ! touch ~/open/x 2>/dev/null'
    assert_success
    assert_output shown
    files '{"denyRead": ["~/file", "~/open"], "allowRead": ["~/", "~/open"]}'
    run --separate-stderr S 'cat ~/file ~/open/file'
    assert_output shown
}

@test "allowWrite brings back a path below a hidden folder" {
    mkdir -p "$OUTSIDE/out" && echo SECRET >"$OUTSIDE/file"
    files "{\"denyRead\": [\"$OUTSIDE\"], \"allowWrite\": [\"$OUTSIDE/out\"]}"
    assert_equal "$(S 'echo made >$0/out/x; ls $0' "$OUTSIDE")" out
    assert_file "$OUTSIDE/out/x" made
}

@test "under allowManagedReadPathsOnly no flag brings back a hidden path" {
    mkdir "$OUTSIDE/in" && echo SECRET >"$OUTSIDE/in/file"
    files "{\"allowWrite\": [\"$OUTSIDE/in\"]}"
    for locked in false true; do
        managed_policy <<<"sandbox = { filesystem = { denyRead = [\"$OUTSIDE\"]; allowManagedReadPathsOnly = $locked; }; };"
        seen+=$(sbxsh --settings "$SETTINGS" --add-dir "$OUTSIDE/in" -c 'cat $0/in/file || echo ,no' "$OUTSIDE")
    done
    assert_equal "$seen" SECRET,no
}

@test "the whole host can be hidden but for what is listed" {
    files '{"denyRead": ["/"], "allowRead": ["/usr", "/bin", "/lib", "/lib64", "."]}'
    run S 'cat README.md; touch new; ls /etc /var'
    assert_output_has "A scratch repository."
    assert_output_has "'/etc': No such file"
    assert_exists new
}

@test "the folders above a hidden file cannot be renamed, but files still move between them" {
    mkdir -p app/api lib && echo SECRET >app/api/.env && touch app/code
    files '{"denyRead": ["app/api/.env"]}'
    run S 'mv app app2 || mv app/api app/api2'
    assert_ran_and_failed
    run S 'cat app*/api*/.env'
    assert_output_has "Permission denied"
    refute_output_has SECRET
    S 'python3 -c "import os; os.rename(\"app/code\", \"lib/code\")"'
    assert_exists lib/code
}

@test "shutting a folder with chmod does not take a file out of a rule" {
    mkdir app && echo SECRET >app/.env
    # The search for repositories would protect a shut folder for a reason of its own.
    files '{"protectDepth": 0}'
    S 'chmod 000 app'
    assert_equal "$(S 'chmod 755 app; cat app/.env')" SECRET
    for rule in app/.env '**/.env'; do
        for mode in 000 100 400; do
            files "{\"denyRead\": [\"$rule\"], \"protectDepth\": 0}"
            S "chmod $mode app"
            run S 'chmod 755 app; cat app/.env'
            assert_ran_and_failed
            refute_output_has SECRET
            chmod 755 app
        done
    done
    S 'chmod 555 .'
    run S 'chmod 755 . && echo {} >.mcp.json'
    assert_ran_and_failed
    end_sessions
    refute_exists .mcp.json
}

@test "a glob reaches into another's folder that cannot be listed" {
    mkdir -p "$OUTSIDE/app" && echo SECRET >"$OUTSIDE/app/key" && echo plain >"$OUTSIDE/app/other"
    as_root chown root "$OUTSIDE/app" && as_root chmod 711 "$OUTSIDE/app"
    files "{\"denyRead\": [\"$OUTSIDE/*/key\"]}"
    assert_equal "$(OTHER=$OUTSIDE/app/other S 'cat $0/app/key $OTHER' "$OUTSIDE")" plain
    files "{\"denyRead\": [\"$OUTSIDE/**/k*\"]}"
    assert_equal "$(S 'cat $0/app/key; echo ran' "$OUTSIDE")" ran
}

@test "beside a home whose parent cannot be listed, what PATH or allowRead names is readable" {
    mkdir -p "$TEST_FOLDER/tools/bin"
    cp /usr/bin/echo "$TEST_FOLDER/tools/bin/tool" && echo data >"$OUTSIDE/file"
    as_root chown root "$TEST_FOLDER" && as_root chmod 711 "$TEST_FOLDER"
    files "{\"allowRead\": [\"$OUTSIDE\"]}"
    PATH=$PATH:$TEST_FOLDER/tools/bin UP=$TEST_FOLDER/.. HERE=$TEST_FOLDER/. background S \
        'touch ready; until [ -e go ]; do sleep 0.02; done; tool "$(cat $0/file ~/.netrc)" >seen' "$OUTSIDE"
    wait_for test -e ready
    echo SECRET >"$HOME/.netrc" && touch go
    wait "$PID"
    assert_file seen data
}

@test "a hidden file outside the workspace stays hidden while the host replaces it" {
    echo SECRET >"$HOME/.netrc"
    echo plain >"$HOME/notes"
    background S 'touch ready; until [ -e done ]; do cat ~/.netrc ~/.aws/credentials; done >seen 2>&1
        cat ~/notes >>seen'
    wait_for test -e ready
    mkdir "$HOME/.aws" && echo SECRET >"$HOME/.aws/credentials"
    for _ in {1..200}; do
        echo SECRET >"$HOME/.netrc.new" && mv "$HOME/.netrc.new" "$HOME/.netrc"
    done
    touch "done"
    wait "$PID"
    refute_has "$(sort -u seen)" SECRET
    assert_equal "$(tail -n 1 seen)" plain
}

@test "a hidden file in the workspace is covered again when the host replaces or makes it" {
    echo SECRET >.env
    files '{"denyRead": [".env", "later/.env"]}'
    background S 'touch ready; until [ -e go ]; do sleep 0.02; done; cat .env later/.env >seen 2>&1'
    wait_for test -e ready
    echo SECRET >new && mv new .env
    mkdir later && echo SECRET >later/.env
    wait_for covered .env
    wait_for covered later/.env
    touch go
    wait "$PID" || true
    assert_equal "$(grep -c "Permission denied" seen)" 2
}

@test "a hidden file is covered again when the host replaces a read-only folder above it" {
    mkdir -p conf/a/b && echo SECRET >conf/a/b/key
    files '{"denyWrite": ["conf"], "denyRead": ["conf/a/b/key"]}'
    background S 'touch ready; until [ -e go ]; do sleep 0.02; done; cat conf/a/b/key >seen 2>&1'
    wait_for test -e ready
    for away in 'rm -r conf/a/b' 'mv conf/a conf/old'; do
        $away
        not covered conf/a/b/key
        mkdir -p conf/a/b && echo SECRET >conf/a/b/key
        wait_for covered conf/a/b/key
    done
    touch go
    not wait "$PID"
    assert_has "$(<seen)" "Permission denied"
}

@test "starting in a hidden folder grants nothing" {
    mkdir "$HOME/.aws" && echo SECRET >"$HOME/.aws/credentials"
    cd "$HOME/.aws"
    run S 'cat credentials; touch new'
    assert_status 126
    assert_output_has "built-in list of credentials"
    refute_output_has SECRET
    refute_exists new
}
