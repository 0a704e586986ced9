#include "lib/policy/parse/syntax.h"

#include <libconfig.h>

static struct node convert(struct parse *parse, const config_setting_t *setting)
{
    struct node node = {.line = config_setting_source_line(setting)};

    if (config_setting_name(setting))
        node.name = arena_strdup(parse->arena, config_setting_name(setting));
    switch (config_setting_type(setting)) {
    case CONFIG_TYPE_BOOL:
        node.kind = NODE_BOOL;
        node.number = config_setting_get_bool(setting);
        break;
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        node.kind = NODE_INTEGER;
        node.number = config_setting_get_int64(setting);
        break;
    case CONFIG_TYPE_FLOAT:
        node.kind = NODE_FRACTION;
        break;
    case CONFIG_TYPE_STRING:
        node.kind = NODE_STRING;
        node.text = syntax_untag(parse, config_setting_get_string(setting), &node.line);
        break;
    default:
        node.kind = config_setting_is_group(setting) ? NODE_GROUP : NODE_LIST;
        for (unsigned i = 0; i < (unsigned)config_setting_length(setting); i++)
            VEC_PUSH(parse->arena, &node.children,
                     convert(parse, config_setting_get_elem(setting, i)));
    }
    return node;
}

bool syntax_read_conf(struct parse *parse, const char *text, struct node *root)
{
    config_t config;

    config_init(&config);
    bool good = config_read_string(&config, text) == CONFIG_TRUE;
    if (good) {
        *root = convert(parse, config_root_setting(&config));
    } else {
        parse->line = (unsigned)config_error_line(&config);
        error_format(parse->err, ERROR_FAULT,
                     "not valid libconfig: %s (the forms are name = \"text\"; [ \"text\", ... ] "
                     "and ( { ... }, ... ))",
                     config_error_text(&config));
    }
    config_destroy(&config);
    return good;
}
