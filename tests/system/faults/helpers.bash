# For the tests of faults and load. `load faults/helpers` comes after `load managed/helpers`.
#
#   stage USER                  gives the account, "plain" or the enrolled "agent", a workspace with
#                               secrets and a policy that masks one, and goes there
#   sweep STAGE HOW [STRIDE]    see sweep.py
#   load_test COUNT WIDTH       see load.py

FAULTS=$CHECKOUT/tests/system/faults

faults_host() {
    make_account agent
    make_account plain
    enroll agent
    daemon_start
}

stage() {
    STAGED=$1
    as_root chmod 755 "/home/$1" "/home/$1/work"
    as_root find "/home/$1/work" -mindepth 1 -delete
    as_account "$1" sh -c 'git init --quiet work && touch input && echo real | tee .ssh/key >work/.env'
    managed_policy <<'END'
sandbox = {
  workspaces = [ "~/work" ];
  filesystem = { denyRead = [ "~/work/.env" ]; };
  network = { allowedDomains = [ "ok.test", "inj.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };
};
END
    cd "/home/$1/work" || return
}

# The figures go into the report, also of a test that passes.
# shellcheck disable=SC2154 # `run` sets output.
drive() {
    run as_root python3 "$FAULTS/$1.py" "$STAGED" "${@:2}" 3>&-
    assert_success && echo "# ${lines[0]}" >&3
}

sweep() {
    drive sweep "$@"
}

load_test() {
    drive load "$@"
}
