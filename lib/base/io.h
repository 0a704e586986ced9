/* Descriptors and small files. These helpers report failure through errno. */
#pragma once

#include "lib/base/arena.h"

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Close a variable's descriptor (unless negative) or folder (unless NULL) at the end of scope. */
#define AUTO_CLOSE __attribute__((cleanup(io_close)))
#define AUTO_CLOSEDIR __attribute__((cleanup(io_closedir)))

/* Both keep errno and clear the variable. */
void io_close(int *fd);
void io_closedir(DIR **dir);

/* Returns the descriptor and clears the variable, to move it out of an AUTO_CLOSE scope. */
int io_take(int *fd);

/* Closes every descriptor from `first` on, but for these, which it sorts. Negative ones are none.
 */
void io_close_others(int first, int *kept, size_t count);

/* Opens /dev/null, with these further flags, as each of the three standard ones that is closed. */
bool io_fill_standard(int flags);

/* Writes every byte, waiting where the descriptor is non-blocking. */
bool io_write_all(int fd, const void *bytes, size_t length);

/*
 * Reads a whole file and adds a NUL. `length` may be NULL. Never blocks on a FIFO or device:
 * returns NULL with EINVAL for all but a regular file, and with EFBIG past `limit` bytes.
 */
char *io_read_file(struct arena *arena, int dir, const char *path, size_t limit, size_t *length);

/* Opens a folder for io_next_entry. `flags` adds to those of open, as O_NOFOLLOW does. */
DIR *io_opendir(int dir, const char *path, int flags);

/*
 * The next entry but "." and "..", with its d_type filled in on every file system.
 * At the end it returns NULL with errno 0.
 */
struct dirent *io_next_entry(DIR *dir);
