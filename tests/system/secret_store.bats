#!/usr/bin/env bats
# sbxctl secret: root's store of secrets.

load helpers
load managed/helpers

@test "only root reads and manages secrets" {
    store KEY <<<value
    assert_equal "$(as_root cat /var/lib/sbxsh/secrets/KEY)" value
    run cat /var/lib/sbxsh/secrets/KEY
    assert_output_has "Permission denied"
    run sbxctl secret list
    assert_status 1
    assert_output_has "only root"
}

@test "secrets are set from stdin as people save them, listed by name, and removed" {
    for saved in 'v a' 'v a\n' 'v a\r\n' '\xef\xbb\xbfv a\r\n\r\n'; do
        printf '%b' "$saved" | store B_KEY
        assert_equal "$(as_root od -An -c /var/lib/sbxsh/secrets/B_KEY | xargs)" "v a"
    done
    printf 'two\nlines\n' | store A_KEY
    assert_equal "$(as_root sbxctl secret list | cut -d " " -f 1 | xargs)" "A_KEY B_KEY"
    as_root sbxctl secret remove A_KEY
    run as_root sbxctl secret remove A_KEY
    assert_output_has "no secret A_KEY"
    as_root sbxctl secret remove B_KEY
}

@test "a secret that cannot be meant is refused, and the old value stays" {
    store KEY <<<old
    refused() {
        run as_root sbxctl secret set "${@:2}"
        assert_failure
        assert_output_has "$1"
    }
    refused empty KEY </dev/null
    refused UTF-16 KEY < <(iconv -t UTF-16 <<<new)
    refused "at most 65536 bytes" KEY </dev/zero
    refused "named as its variable" ../KEY <<<new
    refused usage: KEY on-the-command-line
    refute_output_has on-the-command-line
    assert_equal "$(as_root ls -A /var/lib/sbxsh/secrets) $(as_root cat /var/lib/sbxsh/secrets/KEY)" "KEY old"
}

@test "a secret that a terminal may have cut is refused" {
    store KEY <<<old
    terminal_start bash -c 'for try in 1 2; do as_root sbxctl secret set KEY; echo "try $try: $?"; done'
    terminal_wait "Value (not shown)"
    terminal_type "$(printf %04094d 0)"
    terminal_wait $'try 1: 0\nValue (not shown)'
    terminal_type "$(printf %05000d 0)"
    terminal_wait "try 2: 1"
    terminal_wait "pipe the value in"
    assert_equal "$(as_root cat /var/lib/sbxsh/secrets/KEY | wc -c)" 4094
}

@test "the list shows each secret's age and account, and a store that knows no accounts opens as it is" {
    at_teardown as_root rm -f /var/lib/sbxsh/secrets/{KEY,"KEY@$TEST_USER"}
    as_root install -d -m 700 /var/lib/sbxsh/secrets
    printf shared-value-1 | as_root install -m 600 /dev/stdin /var/lib/sbxsh/secrets/KEY
    as_root touch -d "-50 hours" /var/lib/sbxsh/secrets/KEY
    as_root sbxctl secret set KEY "--user=$TEST_USER" <<<own-value-1
    as_root touch -d "-2 minutes" "/var/lib/sbxsh/secrets/KEY@$TEST_USER"
    run as_root sbxctl secret list
    assert_output "KEY  set   2d ago  for all accounts"$'\n'"KEY  set   2m ago  for $TEST_USER"
    assert_equal "$(as_root sbxctl secret list --json | jq -c 'map(.age |= (. / 60 | floor))')" \
        '[{"name":"KEY","user":null,"age":3000},{"name":"KEY","user":"'"$TEST_USER"'","age":2}]'
    run as_root sbxctl secret set --user nobody-here KEY <<<value
    assert_output_has "there is no user nobody-here"
    run as_root sbxctl secret remove --user ../secrets/KEY KEY
    assert_output_has "is not a user's name"
    run as_root sbxctl secret remove --user root KEY
    assert_output_has "no secret KEY for root"
}
