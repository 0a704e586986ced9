#include "ctl/doctor/sockets.h"

#include <sys/stat.h>

static const char *const system_sockets[] = {
    "/run/docker.sock",           "/run/containerd/containerd.sock",
    "/run/podman/podman.sock",    "/run/libvirt/libvirt-sock",
    "/var/lib/lxd/unix.socket",   "/var/snap/lxd/common/lxd/unix.socket",
    "/var/lib/incus/unix.socket",
};

/* In /run/user/UID. Either of the first two has systemd start a program. */
static const char *const user_sockets[] = {"bus", "systemd/private", "docker.sock",
                                           "podman/podman.sock"};

static bool may_connect(const struct member *member, const char *path)
{
    struct stat info;

    if (stat(path, &info) < 0 || !S_ISSOCK(info.st_mode))
        return false;
    if (info.st_uid == member->entry.pw_uid)
        return info.st_mode & S_IWUSR;
    VEC_EACH (gid, &member->gids)
        if (*gid == info.st_gid)
            return info.st_mode & S_IWGRP;
    return info.st_mode & S_IWOTH;
}

string_list sockets_open_to(const struct member *member, struct arena *arena)
{
    string_list sockets = {0};
    struct stat info;

    for (size_t i = 0; i < COUNT_OF(system_sockets); i++)
        if (may_connect(member, system_sockets[i]))
            VEC_PUSH(arena, &sockets, system_sockets[i]);
    for (size_t i = 0; i < COUNT_OF(user_sockets); i++) {
        const char *path =
            arena_printf(arena, "/run/user/%u/%s", member->entry.pw_uid, user_sockets[i]);
        if (may_connect(member, path))
            VEC_PUSH(arena, &sockets, path);
    }
    /* WSL's sockets there, open to all, start Windows programs. */
    if (stat("/run/WSL", &info) == 0)
        VEC_PUSH(arena, &sockets, "/run/WSL");
    return sockets;
}
