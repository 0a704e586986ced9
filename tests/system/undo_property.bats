#!/usr/bin/env bats
# Random changes are undone exactly. SEED and ROUNDS choose other rounds, or more.
# RACE=1 has kills fall at any moment, which no seed repeats:
#     tests/host/run env RACE=1 ROUNDS=40 bats tests/system/undo_property.bats

load helpers

# mount_disk TYPE: a new file system at $DISK.
mount_disk() {
    DISK=$TEST_FOLDER/disk
    mkdir "$DISK"
    if [[ $1 == tmpfs ]]; then
        as_root mount -t tmpfs disk "$DISK"
    else
        truncate -s 300M "$OUTSIDE/image"
        "/usr/sbin/mkfs.$1" -q "$OUTSIDE/image" >/dev/null
        as_root mount -o loop "$OUTSIDE/image" "$DISK" || skip "this host cannot mount $1"
    fi
    at_teardown as_root umount --lazy "$DISK"
    as_root chown "$UID" "$DISK"
}

# play FIRST_SEED
play() {
    mkdir -p "$HOME" "$DISK/work"
    cp "$BATS_TEST_DIRNAME/undo/property.py" "$OUTSIDE"
    cd "$DISK/work" || return
    python3 "$OUTSIDE/property.py" "${SEED:-$1}" "${ROUNDS:-4}"
}

@test "random changes on ext4 are undone, and the host's edits stay" {
    mount_disk ext4
    HOME=$DISK/home play 100
}

@test "random changes on btrfs are undone, and the host's edits stay" {
    mount_disk btrfs
    HOME=$DISK/home play 200
}

@test "random changes on tmpfs are undone from a history on another disk" {
    mount_disk tmpfs
    play 300
}
