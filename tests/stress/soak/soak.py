"""Has a harness run steps in one ssh login while the host changes, and checks that nothing grows.

usage, as root: soak.py STEPS LOGIN_COMMAND...

First the secrets change until the proxy keeps as many earlier values as it ever will. Then the
steps run in ten rounds, of which the first two warm up. Each round ends with the host as the one
before left it, but for names, and the gauges are then read.
"""

import collections
import concurrent.futures
import glob
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time

import edits
import gauges

ROUNDS = 10
WARM_ROUNDS = 2
STEPS_FOR_EACH_TURN = 100
EARLIER_VALUES = 64  # of each secret: WITHDRAWN_LIMIT in proxy/mask/history.c
SERVER_LOG = "/run/test-host/servers/log"
# It may come after its step, and then goes to the next.
LATE_NOTE = re.compile("sbxsh: (blocked no.test|more connections were blocked).*\n")
REQUEST = 'curl -fsS -H "Authorization: Bearer $KEY" https://inj.test/private/headers'

# Each command with a pattern for all that it prints. N is the number of the pass over this list.
STEPS = [
    ("mkdir -p out/N/deep && echo N >out/N/deep/file", ""),
    ("cat out/N/deep/file", "N\n"),
    ("echo N >src/new && mv src/new src/main", ""),
    ("sed -i s/N/edited-N/ src/main && cat src/main", "edited-N\n"),
    ("head -c 20000 /dev/urandom >out/blob", ""),
    ("ln -s deep out/N/link && ln out/N/link/file out/N/twin && chmod 755 out/N/twin", ""),
    ("cat notes", r"notes \d+ end\n"),
    ("! grep -hs . .env ~/.netrc", r"(sbxsh: .*\n)*"),
    ("seq 100 | sort -n | tail -1", "100\n"),
    ("git commit -qam N", ""),
    ("git status --porcelain; git log -1 --format=%s", "N\n"),
    (REQUEST, r"(?s).*Bearer fake.*"),
    ("echo N >/tmp/N && mv /tmp/N ~/.last && cat ~/.last", "N\n"),
    ("! touch /etc/N", r"(?s).*Read-only file system.*"),
    ("echo 'shred out/blob' >/tmp/job && ! sh /tmp/job", r"(?s).*commands\.deny.*"),
    ("! curl -fs http://no.test/N", r"(sbxsh: .*\n)*"),
    ("sleep 0 & sleep 1000 & kill $!; wait", r"(.*Terminated.*\n)?"),
    ("cat ~/.profile", r"(?s)export EDITOR=ed\n.*"),
    ("read -r pid </tmp/server.pid && kill -0 $pid", ""),
    ("rm -r out/N", ""),
]
# A pattern has a watch on each folder, so all that git will need are made at once.
FIRST_STEP = """git init -q && git config user.name Agent && git config user.email agent@ok.test &&
    mkdir -p .git/objects/{{0..9},{a..f}}{{0..9},{a..f}} && git config gc.auto 0 &&
    printf '%s\\n' /out '/notes*' '/.env*' >.gitignore &&
    mkdir src out && touch src/main && git add . && git commit -qm first &&
    { nohup sleep 100000 &>/dev/null & echo $! >/tmp/server.pid; }"""


class Harness:
    def __init__(self, login):
        self.notes = tempfile.TemporaryFile("w+")
        self.process = subprocess.Popen([*login, "python3", f"{sys.path[0]}/harness.py"], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=self.notes)
        self.count = 0
        self.faults = []

    def run(self, command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        status, said = json.loads(self.process.stdout.readline())
        self.count += 1
        if "sesame" in said:
            self.faults.append(f"{command}: shows a secret: {said!r}")
        return status, said

    def expect(self, command, pattern):
        status, said = self.run(command)
        if status or not re.fullmatch(pattern, LATE_NOTE.sub("", said)):
            self.faults.append(f"{command}: {status} {said!r}")


def steps():
    for number in itertools.count():
        for step in STEPS:
            yield [re.sub(r"\bN\b", str(number), text) for text in step]


def catch_up(harness, turn):
    limit = time.monotonic() + gauges.PATIENCE
    while (harness.run(edits.all_in_sight(turn))[0]
           or edits.secret(turn) not in gauges.read(SERVER_LOG)):
        assert time.monotonic() < limit, f"the edits of turn {turn} never reach the session"
        time.sleep(0.2)


def fill_earlier_values(harness):
    for turn in range(1, 1 + EARLIER_VALUES):
        for edit in edits.ALL:
            edit(turn)
        catch_up(harness, turn)


def run_round(harness, work, turns):
    with concurrent.futures.ThreadPoolExecutor(1) as host:
        for turn in turns:
            begun = []
            for index, step in enumerate(itertools.islice(work, STEPS_FOR_EACH_TURN)):
                # Each edit meets another step in each turn.
                if len(begun) < len(edits.ALL) and (index + turn) % 11 == 0:
                    begun.append(host.submit(edits.ALL[len(begun)], turn))
                harness.expect(*step)
            for edit in begun:
                edit.result()
    catch_up(harness, turns[-1])


def measure():
    time.sleep(0.5)
    return gauges.measure(edits.ACCOUNT.pw_uid)


def history_bytes():
    files = glob.glob(f"{edits.HOME}/.local/state/sbxsh/history/**", recursive=True)
    return sum(os.lstat(path).st_size for path in files if os.path.isfile(path))


def check_records(harness):
    log = subprocess.run(["sbxctl", "log", "--json"], capture_output=True, text=True).stdout
    counts = collections.Counter()
    for record in map(json.loads, log.splitlines()):
        counts[record["event"]] += record.get("count", 1)
    # The login's own call has a record too.
    if counts["step"] != harness.count + 1 or counts["dropped"]:
        yield f"the log has {counts['step'] - 1} of {harness.count} steps: {counts}"
    if "sesame" in log:
        yield "the log shows a secret"
    if subprocess.run(["sbxctl", "log", "--verify"], stdout=subprocess.DEVNULL).returncode:
        yield "the log is not intact"


def check_undo(harness):
    harness.expect("echo lost >src/main", "")
    harness.expect("sbxctl undo >/dev/null 2>&1 && git status --porcelain", "")


def main():
    assert os.path.isdir("/run/test-host"), "this changes /etc, so use tests/host/run"
    turns = int(sys.argv[1]) // STEPS_FOR_EACH_TURN // ROUNDS
    os.makedirs("/etc/sbxsh/policy.d", exist_ok=True)
    edits.make_folder(f"{edits.WORK}/app")
    for edit in edits.ALL:
        edit(0)
    harness = Harness(sys.argv[2:])
    harness.expect(FIRST_STEP, r"(?s).*")
    fill_earlier_values(harness)
    work = steps()
    before = gauges.Reading()
    began = time.monotonic()
    most_history = 0
    for number in range(ROUNDS):
        first = 1 + EARLIER_VALUES + number * turns
        run_round(harness, work, range(first, first + turns))
        reading = measure()
        if number < WARM_ROUNDS:
            before |= reading
            before.mounts = reading.mounts
        most_history = max(most_history, history_bytes())
        print(f"round {number}:", gauges.describe(before, reading), file=sys.stderr)
    seconds = time.monotonic() - began
    after = gauges.settle(measure, before)
    check_undo(harness)
    harness.process.stdin.close()
    status = harness.process.wait()
    faults = [*harness.faults, *gauges.growth(before, after), *check_records(harness)]
    harness.notes.seek(0)
    notes = LATE_NOTE.sub("", harness.notes.read())
    if status or notes:
        faults.append(f"the login ends with {status}: {notes[-2000:]}")
    if not 0 < most_history <= edits.HISTORY_LIMIT_MB << 20:
        faults.append(f"the history has taken {most_history} bytes")
    print(f"{harness.count} steps and {turns * ROUNDS * len(edits.ALL)} edits in {seconds:.0f} s:",
          f"history at most {most_history >> 10} kB,", gauges.describe(before, after))
    print(f"{len(faults)} faults", *faults[:10], *faults[10:][-10:], sep="\n")
    return bool(faults)


sys.exit(main())
