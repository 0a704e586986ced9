#include "lib/plan/ecosystems.h"

#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <string.h>
#include <unistd.h>

#define REASON "a development tool needs it (allowDevToolAccess)"

/* Each list has spaces between its entries. */
static const struct {
    const char *name;
    const char *tools;
    const char *manifests;
    const char *toolchains; /* below the home */
    const char *settings;   /* the same, and shown only while the ecosystem is in use */
} ecosystems[ECOSYSTEMS] = {
    [ECOSYSTEM_NODE] = {"node", "node bun", "package.json", ".nvm .volta .local/share/fnm",
                        ".npmrc .yarnrc"},
    [ECOSYSTEM_PYTHON] = {"python", "python3 python pip uv",
                          "pyproject.toml requirements.txt setup.py Pipfile",
                          ".pyenv .conda miniconda3 anaconda3 .local/pipx .local/share/pipx "
                          ".local/share/uv",
                          ".config/pip .config/uv"},
    [ECOSYSTEM_GO] = {"go", "go", "go.mod go.work", "go/bin sdk", ".config/go"},
    [ECOSYSTEM_RUST] = {"rust", "cargo sccache", "Cargo.toml", ".rustup .cargo/bin",
                        ".cargo/config.toml"},
    [ECOSYSTEM_C] = {"c", "cc gcc clang ccache", "Makefile CMakeLists.txt meson.build configure",
                     "", ".config/ccache"},
    [ECOSYSTEM_JAVA] = {"java", "java mvn gradle",
                        "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
                        ".sdkman .jdks", ".m2/settings.xml"},
};

/* Each holds one folder, or several with colons between. */
static const char *const tool_variables[] = {
    "PATH",        "PYTHONPATH", "NODE_PATH",    "LD_LIBRARY_PATH", "PSModulePath", "PYTHONHOME",
    "VIRTUAL_ENV", "PYENV_ROOT", "CONDA_PREFIX", "GOPATH",          "GOROOT",       "CARGO_HOME",
    "RUSTUP_HOME", "JAVA_HOME",  "NVM_DIR",      "NVM_HOME",        "DOTNET_ROOT",  "VCPKG_ROOT",
};

const char *ecosystem_name(enum ecosystem ecosystem)
{
    return ecosystems[ecosystem].name;
}

static string_list split(struct arena *arena, const char *text, const char *separator)
{
    char *rest = text ? arena_strdup(arena, text) : NULL;
    string_list parts = {0};

    for (const char *part; (part = strsep(&rest, separator));)
        if (part[0])
            VEC_PUSH(arena, &parts, part);
    return parts;
}

static bool holds_any(struct builder *builder, const char *folder, const char *names)
{
    string_list each = split(builder->arena, names, " ");

    VEC_EACH (name, &each)
        if (builder_access(builder, path_join(builder->arena, folder, *name), F_OK))
            return true;
    return false;
}

bool ecosystem_in_use(struct builder *builder, enum ecosystem ecosystem)
{
    string_list folders = split(builder->arena, builder_variable(builder, "PATH"), ":");

    if (holds_any(builder, builder->anchor, ecosystems[ecosystem].manifests) ||
        holds_any(builder, builder->caller->folder, ecosystems[ecosystem].manifests))
        return true;
    VEC_EACH (folder, &folders)
        if (**folder == '/' && holds_any(builder, *folder, ecosystems[ecosystem].tools))
            return true;
    return false;
}

static void show_in_home(struct builder *builder, const char *list)
{
    string_list names = split(builder->arena, list, " ");

    VEC_EACH (name, &names)
        grants_add(builder, RULE_SHOW, path_join(builder->arena, builder->homes.items[0], *name),
                   REASON);
}

static void show_named_by(struct builder *builder, const char *variable)
{
    string_list folders = split(builder->arena, builder_variable(builder, variable), ":");

    VEC_EACH (folder, &folders) {
        const char *real = **folder == '/' ? builder_folder(builder, *folder) : NULL;
        if (real && !workspace_too_wide(builder, real))
            grants_add(builder, RULE_SHOW, *folder,
                       arena_printf(builder->arena, "%s names it (allowDevToolAccess)", variable));
    }
}

/* Reading tools is no more than sbxsh allows anyway, so Copilot's default holds for it. */
void ecosystems_show_tools(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    const struct policy_switch *tools = &policy->dev_tool_access;

    if (!tools->on && (tools->origin.scope != SCOPE_DEFAULT || policy->user_files_hidden.on))
        return;
    /* Whoever may only restrict must not open a folder by a variable. */
    if (!policy->narrow_only && !policy->enrolled && !policy->managed_read_paths_only.on)
        for (size_t i = 0; i < COUNT_OF(tool_variables); i++)
            show_named_by(builder, tool_variables[i]);
    if (!builder->homes.count)
        return;
    show_in_home(builder, ".local/bin .local/lib");
    for (enum ecosystem each = ECOSYSTEM_NONE + 1; each < ECOSYSTEMS; each++) {
        show_in_home(builder, ecosystems[each].toolchains);
        if (ecosystem_in_use(builder, each))
            show_in_home(builder, ecosystems[each].settings);
    }
}
