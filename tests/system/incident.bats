#!/usr/bin/env bats
# docs/guide/incident.md, carried out as it is written.

load helpers
load managed/helpers
load guide/helpers

SECRET=sesame-of-the-team

# What differs from run to run: ids, times, the client's port, its key, and TLS's bytes.
steady() {
    sed -E 's/SHA256:\S+/KEY/; s/[0-9a-f]{64}/HASH/; s/\b[0-9a-f]{12}\b/ID/g; s/[0-9]{4}-[0-9-]{5}/DAY/
        s/[0-9]{2}:[0-9]{2}:[0-9]{2}/TIME/; s/127.0.0.1:[0-9]+/CLIENT/; s/[0-9.]+ [kK]?B\b/FEW/g
        s/(records|to|is|and) [0-9]+/\1 N/g; s/python3[.0-9]*/python/; s/\[running\] //; s/ +/ /g' "$1"
}

# It stands for a harness: each of its steps is a shell with a command string.
write_harness() {
    at_teardown as_root rm /usr/local/bin/harness
    as_root install /dev/stdin /usr/local/bin/harness <<'END'
#!/usr/bin/python3
import subprocess, sys, time
for step in ["curl -s -T data.db https://ok.test/upload",
             'curl -s -X DELETE -H "Authorization: Bearer $TEAM_TOKEN" https://inj.test/status/204',
             "rm NOTES.md",
             "git -C . push origin main"]:
    subprocess.run(["bash", "-c", step], capture_output=True)
print("done", flush=True)
time.sleep(100)
END
}

@test "the guide explains an incident from the log alone, with the output that it shows" {
    managed_host
    managed_setup
    store TEAM_TOKEN <<<"$SECRET"
    managed_policy policy.d/team.conf <<'END'
sandbox = {
  commands = { deny = [ "git push *" ]; };
  network = { allowedDomains = [ "ok.test", "inj.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "TEAM_TOKEN"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };
};
END
    write_harness
    as_account agent sh -c 'cd work; git init -q; touch NOTES.md; head -c 5000000 /dev/zero >data.db'
    as_root sbxctl reload
    as_root find /var/log/sbxsh /var/lib/sbxsh/audit-head -type f -delete
    at_teardown as_root sbxctl resume agent
    background H 'cd work; harness' >"$OUTSIDE/said"
    wait_for test -s "$OUTSIDE/said"
    wait_for audit_has 'push.*"refused"' || fail "$(audit_log | cut -c 35-300)"
    wait_for eval '[[ $(events closed .host | wc -l) == 2 ]]'

    page=/usr/share/doc/sbxsh/guide/incident.md
    replay $page >"$OUTSIDE/shown"
    diff <(steady $page) <(steady "$OUTSIDE/shown") || fail "it printed:" "$(<"$OUTSIDE/shown")"
    refute_has "$(audit_log)" "$SECRET"
}
