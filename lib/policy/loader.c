#include "lib/policy/loader.h"

#include "lib/base/path.h"
#include "lib/fs/recorder.h"
#include "lib/policy/parse/file.h"

#include <fnmatch.h>
#include <string.h>

bool loader_add_document(struct loader *loader, struct layer layer, struct document document)
{
    document.length = strlen(document.text);
    if (!layer_parse(&layer, loader->arena, &document, &loader->sources->environment, loader->err))
        return false;
    VEC_PUSH(loader->arena, &loader->layers, layer);
    return true;
}

bool loader_add_file(struct loader *loader, struct layer layer, const char *path)
{
    bool conf = fnmatch("*.conf", path, FNM_CASEFOLD) == 0;
    const char *folder = loader->sources->folder;
    const char *whole = folder ? path_join(loader->arena, folder, path) : path;
    struct document document = {.name = path, .syntax = conf ? SYNTAX_CONF : SYNTAX_JSON};

    recorder_stamp(loader->sources->recorder, whole);
    document.text = policy_file_read(loader->arena, whole, loader->err);
    if (path[0] == '/')
        VEC_PUSH(loader->arena, &loader->searched, path);
    if (!document.text)
        return false;
    VEC_PUSH(loader->arena, &loader->from_disk,
             (struct policy_document){.name = whole, .text = document.text});
    layer.shared = !conf;
    if (!conf && layer.dialect == DIALECT_SBXSH)
        layer.dialect = DIALECT_CLAUDE;
    VEC_PUSH(loader->arena, &loader->files, path);
    return loader_add_document(loader, layer, document);
}

static const char *fetch_included(void *context, const char *path, struct error *err)
{
    const policy_documents *documents = context;

    VEC_EACH (document, documents)
        if (document->kind == DOCUMENT_INCLUDED && !strcmp(document->name, path))
            return document->text;
    error_format(err, ERROR_FAULT, "%s was not read with the managed files", path);
    return NULL;
}

bool loader_add_managed(struct loader *loader, policy_documents *documents,
                        const struct policy_document *managed)
{
    struct includer includer = {.fetch = fetch_included, .context = documents};
    bool ours = managed->kind == DOCUMENT_SBXSH || managed->kind == DOCUMENT_TOLERATED;
    struct layer layer = {
        .scope = SCOPE_MANAGED, .shared = !ours, .exact = managed->kind == DOCUMENT_SBXSH};

    if (!ours)
        layer.dialect = managed->kind == DOCUMENT_COPILOT ? DIALECT_COPILOT : DIALECT_CLAUDE;
    VEC_PUSH(loader->arena, &loader->files, managed->name);
    return managed->kind == DOCUMENT_INCLUDED ||
           loader_add_document(loader, layer,
                               (struct document){.name = managed->name,
                                                 .syntax = ours ? SYNTAX_CONF : SYNTAX_JSON,
                                                 .text = managed->text,
                                                 .includer = ours ? &includer : NULL});
}
