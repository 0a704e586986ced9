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
