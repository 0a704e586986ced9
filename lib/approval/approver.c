#include "lib/approval/approver.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
    ANSWER_SIZE = 64
};

bool approver_read_answer(struct program *approver, enum approver_word *word, struct error *err)
{
    static const char *const words[] = {"deny", "ask", "allow", "allow session"};
    char answer[ANSWER_SIZE + 1] = "";
    ssize_t got = read(approver->output, answer, ANSWER_SIZE);
    size_t length = got > 0 ? (size_t)got : 0;

    if (!program_finish(approver, err))
        return false;
    while (length && got < ANSWER_SIZE && isspace((unsigned char)answer[length - 1]))
        length--;
    for (*word = 0; *word < COUNT_OF(words); ++*word)
        if (strlen(words[*word]) == length && !memcmp(answer, words[*word], length))
            return true;
    return error_set(err, "it did not answer allow, deny or ask");
}
