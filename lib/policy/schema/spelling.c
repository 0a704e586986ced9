#include "lib/policy/schema/spelling.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    WORD_LIMIT = 48
};

static bool same(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Damerau and Levenshtein's: a letter added, dropped or changed, or two swapped. */
int spelling_distance(const char *written, const char *right)
{
    int rows = (int)strnlen(written, WORD_LIMIT);
    int columns = (int)strnlen(right, WORD_LIMIT);
    int allowed = columns < 5 ? 1 : columns < 12 ? 2 : 3;
    int cost[WORD_LIMIT + 1][WORD_LIMIT + 1] = {0};

    if (abs(rows - columns) > allowed)
        return -1;
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int best = i + j;
            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same(written[i - 1], right[j - 1]));
            if (i > 1 && j > 1 && same(written[i - 1], right[j - 2]) &&
                same(written[i - 2], right[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns] <= allowed ? cost[rows][columns] : -1;
}

static const char *last_word(const char *name)
{
    const char *dot = strrchr(name, '.');

    return dot ? dot + 1 : name;
}

const struct key *spelling_key(struct arena *arena, const char *name, bool surely_ours)
{
    const char *word = last_word(name);
    const struct key *nearest = key_find(arena_printf(arena, SANDBOX "%s", name));
    const struct key *key;
    int lowest = INT_MAX;

    if (nearest)
        return nearest;
    for (size_t i = 0; (key = key_at(i)); i++) {
        const char *right = last_word(key->name);
        bool neighbour =
            right - key->name == word - name && !strncmp(key->name, name, (size_t)(word - name));
        if (key->label || (!surely_ours && (!neighbour || key->read)))
            continue;
        int distance = spelling_distance(word, right);
        int score = 2 * distance + !neighbour;
        if (distance >= 0 && score < lowest) {
            lowest = score;
            nearest = key;
        }
    }
    return nearest;
}
