"""What an admin and a person do on the host while the agent works.

Each edit gets the number of its turn. It uses a new name in each turn, and takes away that of the
last, so a session that remembers names grows while the host does not.
"""

import contextlib
import os
import pwd
import shutil
import subprocess

ACCOUNT = pwd.getpwnam("agent")
HOME = ACCOUNT.pw_dir
WORK = f"{HOME}/work"
HISTORY_LIMIT_MB = 4
POLICY = """sandbox = {
  filesystem = { denyRead = [ "~/work/app/.env", "~/work/**/*.pem" ]; };
  network = { allowedDomains = [ "inj.test", "host-%d.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };
  commands = { deny = [ "shred *" ]; };
  undo = { maxSize = "%dM"; };
};
"""


def write(path, text):
    with open(path, "w") as file:
        file.write(text)
    if path.startswith(HOME):
        os.chown(path, ACCOUNT.pw_uid, ACCOUNT.pw_gid)


def save(path, text):
    write(f"{path}.tmp", text)
    os.rename(f"{path}.tmp", path)


def make_folder(path):
    os.mkdir(path)
    os.chown(path, ACCOUNT.pw_uid, ACCOUNT.pw_gid)


def remove(path):
    with contextlib.suppress(FileNotFoundError):
        (shutil.rmtree if os.path.isdir(path) else os.remove)(path)


def secret(turn):
    return f"sesame-{turn:08}-k3Jx9Qw7"


def save_notes(turn):
    save(f"{WORK}/app/notes", f"notes {turn} end\n")


def save_hidden_file(turn):
    save(f"{WORK}/app/.env", f"PASSWORD=sesame-{turn}\n")


def save_policy(turn):
    save("/etc/sbxsh/policy.d/soak.conf", POLICY % (turn, HISTORY_LIMIT_MB))


def deny_another_file(turn):
    write(f"{WORK}/denied-{turn}", "denied\n")
    write("/etc/sbxsh/policy.d/deny.conf",
          f'sandbox = {{ filesystem = {{ denyRead = [ "~/work/denied-{turn}" ]; }}; }};\n')
    remove(f"{WORK}/denied-{turn - 1}")


def rotate_secret(turn):
    subprocess.run(["sbxctl", "secret", "set", "KEY"], input=secret(turn), text=True, check=True,
                   stdout=subprocess.DEVNULL)


def replace_project(turn):
    project = f"{WORK}/project-{turn}"
    make_folder(project)
    make_folder(f"{project}/.claude")
    write(f"{project}/key.pem", "key\n")
    save(f"{project}/.claude/settings.json", '{"permissions": {"deny": ["Read(./.env)"]}}\n')
    remove(f"{WORK}/project-{turn - 1}")


def change_home(turn):
    save(f"{HOME}/.netrc", f"machine inj.test login agent password sesame-{turn}\n")
    save(f"{HOME}/.profile", f"export EDITOR=ed\nexport MY_API_TOKEN=sesame-{turn}-p5Rt8Zm2\n")
    write(f"{HOME}/letter-{turn}", "dear agent\n")
    remove(f"{HOME}/letter-{turn - 1}")


def replace_volume(turn):
    make_folder(f"{WORK}/volume-{turn}")
    subprocess.run(["mount", "-n", "-t", "tmpfs", "volume", f"{WORK}/volume-{turn}"], check=True)
    write(f"{WORK}/volume-{turn}/label", "mounted\n")
    if turn:
        subprocess.run(["umount", "-n", "--lazy", f"{WORK}/volume-{turn - 1}"], check=True)
        os.rmdir(f"{WORK}/volume-{turn - 1}")


ALL = [save_notes, save_hidden_file, save_policy, deny_another_file, rotate_secret, replace_project,
       change_home, replace_volume]


def all_in_sight(turn):
    """A step that succeeds once every edit of that turn has reached the session."""
    return f"""grep -q "notes {turn} end" notes && test -s ../volume-{turn}/label &&
        test -s ~/letter-{turn} && ! grep -qs denied ../denied-{turn} &&
        ! grep -qs key ../project-{turn}/key.pem &&
        curl -fsS -H "Authorization: Bearer $KEY" https://inj.test/private/"""
