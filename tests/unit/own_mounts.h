/* Runs part of a test in a child that has user and mount namespaces of its own. */
#pragma once

/*
 * `body` may mount, but has no more rights to files than we have. It returns NULL, or what went
 * wrong. With `watches` at 0 or more, the child can have only so many inotify watches.
 */
void unit_with_own_mounts(const char *(*body)(void), int watches);
