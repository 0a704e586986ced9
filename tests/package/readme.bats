#!/usr/bin/env bats
# The README's commands, as they are written there.

load ../system/helpers
load ../system/managed/helpers
load helpers

@test "the README leads from the package to a confined ssh account that has a secret" {
    forget_installation
    guest_install openssh-server
    make_account plain
    sshd_start
    # shellcheck disable=SC2317 # The README calls them.
    (
        make() {
            [[ $1 == deb ]] && install -D "$PACKAGE" build/sbxsh_0_any.deb
        }
        sudo() {
            as_root env DEBIAN_FRONTEND=noninteractive "$@" </dev/null 3>&-
        }
        eval "$(readme_block 3 | sed 's/#.*then:/;/')"
    )
    at_teardown dpkg_as_root --purge sbxsh
    add_ssh_alias agent
    as_root install -D -o agent -m 600 "$SSH_KEY.pub" /home/agent/.ssh/authorized_keys

    run H 'touch work/made escaped; curl -fsS https://inj.test/'
    assert_equal "$(as_root find /home/agent -maxdepth 2 -name made -o -name escaped)" /home/agent/work/made
    assert_heard_nothing inj.test

    readme_block 4 | sed s/api.stripe.com/inj.test/g | managed_policy
    # shellcheck disable=SC2046 # It is a command with its words.
    as_root $(grep -o 'sbxctl secret set [A-Z_]*' "$CHECKOUT/README.md") <<<sesame-0123456789
    assert_equal "$(H "KEY=\$STRIPE_KEY; $USE_SECRET")" "hello from inj.test"
}
