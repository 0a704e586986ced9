/* The responses that the proxy makes itself. */
#pragma once

#include "proxy/failure.h"
#include "proxy/http/end.h"

void http_answer_failure(struct http_end *client, const struct failure *failure);
void http_answer_continue(struct http_end *client);
