#include "lib/wire/report.h"

void report_put(struct message *message, const struct file_report *report)
{
    message_put_number(message, report->kind);
    message_put_number(message, report->access);
    message_put_text(message, report->path);
    message_put_text(message, report->reason ?: "");
    message_put_text(message, report->outcome ?: "");
    message_put_number(message, report->yields);
}

bool report_get(struct file_report *report, struct message *message)
{
    report->kind = message_get_number(message);
    report->access = message_get_number(message);
    report->path = message_get_text(message);
    report->reason = message_get_text(message);
    report->outcome = message_get_text(message);
    report->yields = message_get_number(message);
    return message_complete(message) && report->kind <= REPORT_ASKING &&
           report->access < ACCESS_KINDS && report->path[0] == '/';
}
