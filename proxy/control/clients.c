#include "proxy/control/clients.h"

#include "proxy/control/questions.h"
#include "proxy/memory.h"

#include <stdlib.h>

enum {
    ANSWER_MS = 500,     /* a supervisor that is busy costs the record its program, and no more */
    QUESTION_LIMIT = 64, /* at once, as each takes a descriptor */
};

struct inquiry {
    struct proxy_audit *audit;
    uint16_t port;
    void (*done)(void *owner);
    void *owner;
};

static void on_answer(void *data, const string_list *answer)
{
    struct inquiry inquiry = *(struct inquiry *)data;
    bool known = answer->count == 2;

    free(data);
    inquiry.audit->questions--;
    audit_know_client(inquiry.audit, inquiry.port, known ? answer->items[0] : "",
                      known ? answer->items[1] : "");
    inquiry.done(inquiry.owner);
}

void clients_identify(struct proxy *proxy, uint16_t port, void (*done)(void *owner), void *owner)
{
    struct inquiry *inquiry = memory_new(sizeof(*inquiry));

    *inquiry = (struct inquiry){&proxy->audit, port, done, owner};
    if (++proxy->audit.questions <= QUESTION_LIMIT && port && proxy->audit.writable)
        question_ask(proxy, PROXY_WHO, port, ANSWER_MS, on_answer, inquiry);
    else
        on_answer(inquiry, &(string_list){0});
}
