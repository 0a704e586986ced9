/*
 * Starts programs in ways that a shell cannot.
 *
 *     starts descriptor PROGRAM ARG...   by execveat
 *     starts thread PROGRAM ARG...       from a second thread
 *     starts race COUNT                  runs "mkdir good" while a thread keeps making it "mkdir
 * evil"
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile union {
    uint64_t whole;
    char text[8];
} name = {.text = "good"};

static void *flip(void *unused)
{
    uint64_t names[2];

    memcpy(names, "good\0\0\0\0evil\0\0\0", sizeof(names));
    for (unsigned turn = 0;; turn++)
        name.whole = names[turn % 2];
    return unused;
}

static void *run(void *words)
{
    execv(*(char **)words, words);
    _exit(127);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc < 3)
        return 2;
    if (!strcmp(argv[1], "descriptor"))
        return fexecve(open(argv[2], O_PATH), argv + 2, environ);
    if (!strcmp(argv[1], "thread"))
        return pthread_create(&thread, NULL, run, argv + 2) || pthread_join(thread, NULL);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        if (fork() == 0) {
            uint64_t first = name.whole;
            pthread_create(&thread, NULL, flip, NULL);
            while (name.whole == first)
                continue;
            run((char *[]){"/bin/mkdir", "-p", (char *)name.text, NULL});
        }
        wait(NULL);
    }
    return 0;
}
