#!/usr/bin/env bats
# From a clone to an installation that works without it.

load ../system/helpers
load ../system/managed/helpers
load helpers

@test "a clone builds and installs, for a user and for the system, and then can go" {
    forget_installation
    git clone --quiet --config safe.directory='*' --upload-pack "git -c safe.directory='*' upload-pack" \
        "file://$CHECKOUT/build/package/source.git" "$OUTSIDE/a clone"
    run env --chdir "$OUTSIDE/a clone" CFLAGS=-O1 bash -c "$(readme_block 2 | grep -o "make try CMD='.*'")"
    assert_output_has "Read-only file system"
    refute_exists "$HOME/x"
    make -C "$OUTSIDE/a clone" --silent -j"$(nproc)" install PREFIX="$HOME/my tools" CFLAGS=-O1
    as_root make -C "$OUTSIDE/a clone" --silent install
    as_root mv "$OUTSIDE/a clone" "$OUTSIDE/moved"
    chmod 0 "$OUTSIDE/moved"

    run "$HOME/my tools/bin/sbxsh" --allow-host ok.test -c 'touch made ../escaped; curl -fsS http://ok.test/'
    assert_output_has "hello from ok.test"
    assert_exists made
    refute_exists ../escaped

    make_account agent
    as_root /usr/local/bin/sbxctl enroll agent
    PATH=/usr/local/bin:$PATH policy_with_secret
    as_root /usr/local/sbin/sbxpolicyd 3>&-
    assert_equal "$(su_to agent --login -c "$USE_SECRET" 2>/dev/null)" "hello from inj.test"

    chmod 755 "$OUTSIDE/moved"
    run as_root make -C "$OUTSIDE/moved" --silent uninstall
    assert_failure
    assert_output_has "for each of: agent"
    as_root /usr/local/bin/sbxctl unenroll agent
    as_root make -C "$OUTSIDE/moved" --silent uninstall
    make -C "$OUTSIDE/moved" --silent uninstall PREFIX="$HOME/my tools"
    assert_equal "$(find "$HOME/my tools" /usr/local/{bin,sbin,libexec,share} /usr/lib/*/security -name '*sbx*')" ""

    make -C "$OUTSIDE/moved" --silent install PREFIX=/opt/sbx DESTDIR="$HOME/stage"
    assert_equal "$(cd "$HOME/stage" && find . ! -type d ! -path './opt/sbx/*')" ""
    "$HOME/stage/opt/sbx/bin/sbxsh" -c true
    make -C "$OUTSIDE/moved" --silent uninstall PREFIX=/opt/sbx DESTDIR="$HOME/stage"
    assert_equal "$(find "$HOME/stage" ! -type d)" ""
}
