/*
 * A mount needs something to sit on, so an absent protected name gets a placeholder on the host.
 * Each carries a mark by which any later sbxsh knows it, also after a crash.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Where rules for one path differ, the later kind wins. */
enum placeholder_kind {
    PLACEHOLDER_NONE,
    PLACEHOLDER_PLAIN_SOCKET, /* which git passes over in a work tree */
    PLACEHOLDER_SOCKET,       /* the same, but inside it shows as an empty file */
    PLACEHOLDER_FILE,   /* holds `text`: for names that programs on the host read if present */
    PLACEHOLDER_FOLDER, /* in which the host can still save; `text`, if any, is its .gitignore */
};

struct placeholder {
    enum placeholder_kind kind;
    const char *text;
};

enum {
    PLACEHOLDER_MARK = S_ISVTX, /* which means nothing on a file or a socket */
    /* People do make sticky folders, but none that gives its group less than it gives others. */
    PLACEHOLDER_FOLDER_MODE = PLACEHOLDER_MARK | 0715,
};

/* A file's time of last change. Once someone saves into the file, it is theirs. */
enum {
    PLACEHOLDER_TIME = 1000000000
};

bool placeholder_marked(const struct stat *info);
