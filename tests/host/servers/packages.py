"""Makes the package registries. Each has one package, whose greet() returns "hello from KIND".

npm    https://ok.test/npm/                   greeting 1.0.0
Go     https://ok.test/go                     ok.test/greeting v1.0.0
cargo  https://ok.test/git/cargo-index.git    greeting 1.0.0
"""

import base64
import hashlib
import io
import json
import pathlib
import subprocess
import tarfile
import tempfile
import zipfile

ORIGIN = "https://ok.test"


def write(path, content):
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def tarball(folder, files):
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return result.getvalue()


def publish_repository(name, files):
    bare = f"git/{name}.git"
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=master", bare],
                   check=True)
    with tempfile.TemporaryDirectory() as tree:
        for path, text in files.items():
            write(f"{tree}/{path}", text)
        git = ["git", "--git-dir", bare, "--work-tree", tree,
               "-c", "user.name=Registry", "-c", "user.email=registry@ok.test"]
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message=Publish"], check=True)


def publish_npm():
    manifest = {"name": "greeting", "version": "1.0.0"}
    archive = tarball("package", {
        "package.json": json.dumps(manifest),
        "index.js": 'exports.greet = () => "hello from npm";\n',
    })
    dist = {
        "tarball": f"{ORIGIN}/npm/greeting-1.0.0.tgz",
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode(),
    }
    write("files/npm/greeting-1.0.0.tgz", archive)
    write("files/npm/greeting", json.dumps({
        "name": "greeting",
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": {**manifest, "dist": dist}},
    }))


def publish_go():
    folder = "files/go/ok.test/greeting/@v"
    manifest = "module ok.test/greeting\n\ngo 1.19\n"
    write(f"{folder}/list", "v1.0.0\n")
    write(f"{folder}/v1.0.0.info", json.dumps({"Version": "v1.0.0"}))
    write(f"{folder}/v1.0.0.mod", manifest)
    with zipfile.ZipFile(f"{folder}/v1.0.0.zip", "w") as archive:
        archive.writestr("ok.test/greeting@v1.0.0/go.mod", manifest)
        archive.writestr("ok.test/greeting@v1.0.0/greeting.go",
                         'package greeting\n\nfunc Greet() string { return "hello from go" }\n')


def publish_cargo():
    """The index is a git repository: Debian 12's cargo predates the sparse protocol."""
    archive = tarball("greeting-1.0.0", {
        "Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
        "src/lib.rs": 'pub fn greet() -> String { "hello from cargo".into() }\n',
    })
    write("files/cargo/greeting/1.0.0/download", archive)
    publish_repository("cargo-index", {
        "config.json": json.dumps({"dl": f"{ORIGIN}/cargo"}),
        "gr/ee/greeting": json.dumps({
            "name": "greeting", "vers": "1.0.0", "deps": [], "features": {},
            "cksum": hashlib.sha256(archive).hexdigest(),
        }) + "\n",
    })


def publish():
    publish_npm()
    publish_go()
    publish_cargo()
