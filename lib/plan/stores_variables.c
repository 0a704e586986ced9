/* Hides the places to which variables, such as KUBECONFIG, have moved the stores. */
#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <string.h>

/* The path that a tool in the current folder would take a value for. NULL if it is unknown. */
const char *stores_value_as_path(struct builder *builder, const char *value)
{
    if (!strncmp(value, "FILE:", strlen("FILE:"))) /* Kerberos */
        value += strlen("FILE:");
    if (!strncmp(value, "~/", 2) && builder->homes.count)
        return arena_printf(builder->arena, "%s%s", builder->homes.items[0], value + 1);
    const char *path = path_join(builder->arena, builder->caller->folder, value);
    /* Other values may be no path at all, as "off" is, or the secret's own text. */
    return value[0] == '/' || (value[0] && builder_stat(builder, path, NULL, 0)) ? path : NULL;
}

/* The callers' values, and those that a shell inside would get from start-up files. */
string_list stores_values_of(struct builder *builder, const char *variable)
{
    string_list values = startup_values(builder, variable);
    string_list callers = builder_known_values(builder, variable);

    VEC_EACH (value, &callers)
        builder_first_time(builder, &values, *value);
    return values;
}

/* `form` is what follows the variable's name in the table. */
static void hide_named(struct builder *builder, const struct store *store, const char *variable,
                       const char *form)
{
    const char *name = arena_strndup(builder->arena, form, strcspn(form, " "));
    string_list values = stores_values_of(builder, variable);
    struct store named = *store;

    if (name[0] != '/')
        named =
            (struct store){.reason = store->reason,
                           .flags = STORE_FILE | (store->flags & STORE_MIXED ? store->flags : 0)};
    VEC_EACH (value, &values) {
        char *rest = arena_strdup(builder->arena, *value);
        for (const char *part; (part = strsep(&rest, name[0] == ':' ? ":" : ""));) {
            const char *path = stores_value_as_path(builder, part);
            /* A harness inside has its own folder there. */
            if (path && !strstr(path, PRESETS_STATE))
                stores_hide_moved(builder, &named, variable, path, name + (name[0] != '\0'));
        }
    }
}

/* The variables of callers and of start-up files. */
typedef VEC(struct store_variable) variable_list;

static variable_list list_variables(struct builder *builder)
{
    string_list names = startup_names(builder);
    variable_list variables = {0};

    VEC_EACH (entry, &builder->basis->known_variables)
        VEC_PUSH(builder->arena, &names, *entry);
    VEC_EACH (name, &names)
        VEC_PUSH(builder->arena, &variables, (struct store_variable){*name, strcspn(*name, "=")});
    return variables;
}

static void follow_variables(struct builder *builder, const struct store *store,
                             const variable_list *variables)
{
    for (const char *word = store->variables; *word; word += *word == ' ') {
        size_t length = strcspn(word, " :/");
        string_list names = {0};
        VEC_EACH (variable, variables)
            if (store_names_variable(*variable, word, length))
                builder_first_time(builder, &names,
                                   arena_strndup(builder->arena, variable->name, variable->length));
        VEC_EACH (name, &names)
            hide_named(builder, store, *name, word + length);
        word = strchrnul(word, ' ');
    }
}

void stores_follow_variables(struct builder *builder)
{
    variable_list variables = list_variables(builder);
    const struct store *store;

    for (size_t i = 0; (store = store_at(i)); i++)
        follow_variables(builder, store, &variables);
}
