"""Adds a program named "greet" to the test host's registries, in the current folder.

pip    https://ok.test/pypi/          greeter 1.0, as a wheel
npm    https://ok.test/npm/           greeter 1.0.0
Go     https://ok.test/go             ok.test/greeter v1.0.0
conda  https://ok.test/conda          greeter 1.0
Maven  https://ok.test/maven          test.ok:parent:1, which is only a POM
"""

import hashlib
import io
import json
import pathlib
import sys
import tarfile
import zipfile

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "host" / "servers"))
from packages import ORIGIN, tarball, write  # noqa: E402


def zipped(files):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return result.getvalue()


def publish_wheel():
    name = "greeter-1.0-py3-none-any.whl"
    about = "greeter-1.0.dist-info"
    files = {
        "greeter.py": 'def main():\n    print("hello from pip")\n',
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    write(f"pypi/{name}", zipped(files))


def publish_npm():
    manifest = {"name": "greeter", "version": "1.0.0", "bin": {"greet-npm": "greet"}}
    archive = tarball("package", {"package.json": json.dumps(manifest),
                                  "greet": "#!/bin/sh\necho hello from npm\n"})
    write("npm/greeter-1.0.0.tgz", archive)
    dist = {"tarball": f"{ORIGIN}/npm/greeter-1.0.0.tgz",
            "shasum": hashlib.sha1(archive).hexdigest()}
    write("npm/greeter", json.dumps({"name": "greeter", "dist-tags": {"latest": "1.0.0"},
                                     "versions": {"1.0.0": {**manifest, "dist": dist}}}))


def publish_go():
    folder = "go/ok.test/greeter/@v"
    manifest = "module ok.test/greeter\n\ngo 1.19\n"
    write(f"{folder}/list", "v1.0.0\n")
    write(f"{folder}/v1.0.0.info", json.dumps({"Version": "v1.0.0"}))
    write(f"{folder}/v1.0.0.mod", manifest)
    write(f"{folder}/v1.0.0.zip", zipped({
        "ok.test/greeter@v1.0.0/go.mod": manifest,
        "ok.test/greeter@v1.0.0/main.go":
            'package main\n\nfunc main() { println("hello from go") }\n',
    }))


def publish_conda():
    index = {"name": "greeter", "version": "1.0", "build": "0", "build_number": 0, "depends": [],
             "noarch": "generic", "subdir": "noarch"}
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w:bz2") as archive:
        for name, text in {"info/index.json": json.dumps(index), "info/files": "bin/greet\n",
                           "bin/greet": "#!/bin/sh\necho hello from conda\n"}.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    data = result.getvalue()
    record = {**index, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    write("conda/noarch/greeter-1.0-0.tar.bz2", data)
    write("conda/noarch/repodata.json", json.dumps({
        "info": {"subdir": "noarch"}, "packages": {"greeter-1.0-0.tar.bz2": record}}))


def publish_maven():
    write("maven/test/ok/parent/1/parent-1.pom",
          "<project><modelVersion>4.0.0</modelVersion><groupId>test.ok</groupId>"
          "<artifactId>parent</artifactId><version>1</version><packaging>pom</packaging></project>")


publish_wheel()
publish_npm()
publish_go()
publish_conda()
publish_maven()
