#include "lib/plan/ecosystems.h"

#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <ctype.h>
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
    [ECOSYSTEM_NODE] = {"node", "node npm npx yarn pnpm corepack bun", "package.json",
                        ".nvm .volta .local/share/fnm", ".npmrc .yarnrc"},
    [ECOSYSTEM_PYTHON] = {"python", "python pip pipx uv uvx poetry pdm tox pytest",
                          "pyproject.toml requirements.txt setup.py Pipfile",
                          ".pyenv .conda miniconda3 anaconda3 .local/pipx .local/share/pipx "
                          ".local/share/uv",
                          ".config/pip .config/uv"},
    [ECOSYSTEM_GO] = {"go", "go gofmt gopls", "go.mod go.work", "go/bin sdk", ".config/go"},
    [ECOSYSTEM_RUST] = {"rust", "cargo rustc rustup sccache", "Cargo.toml", ".rustup .cargo/bin",
                        ".cargo/config.toml"},
    [ECOSYSTEM_C] = {"c", "cc gcc clang make cmake ninja meson ccache sccache",
                     "Makefile CMakeLists.txt meson.build configure", "", ".config/ccache"},
    [ECOSYSTEM_JAVA] = {"java", "java javac mvn mvnw gradle gradlew m2",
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

/* Anywhere in the text, and also with a version, as in "python3". */
static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

bool ecosystem_in_use(struct builder *builder, enum ecosystem ecosystem)
{
    struct arena *arena = builder->arena;
    const struct caller *caller = builder->caller;
    string_list tools = split(arena, ecosystems[ecosystem].tools, " ");
    string_list manifests = split(arena, ecosystems[ecosystem].manifests, " ");

    VEC_EACH (tool, &tools)
        if (!caller->command || has_word(caller->command, *tool))
            return true;
    VEC_EACH (name, &manifests)
        if (access(path_join(arena, builder->anchor, *name), F_OK) == 0 ||
            access(path_join(arena, caller->folder, *name), F_OK) == 0)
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
        const char *real = **folder == '/' ? resolve_folder(builder->arena, *folder) : NULL;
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
