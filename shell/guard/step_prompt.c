#include "shell/guard/step_prompt.h"

#include "lib/base/io.h"
#include "shell/guard/reports.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    TABLE_LIMIT = 1 << 20, /* bytes; bash's tables have a tenth of that */
    PAGE = 4096,           /* divides every page size */
};

enum {
    NUMBER,
    TEXT,
    LINES
};

static const char *const variables[PROMPT_VARIABLES] = {[NUMBER] = "current_command_number",
                                                        [TEXT] = "current_readline_line",
                                                        [LINES] = "current_command_line_count"};

/* A command chooses the file, so no size in it is trusted. A NUL follows the bytes. */
static void *read_part(struct arena *arena, int file, uint64_t offset, uint64_t size)
{
    void *bytes = size <= TABLE_LIMIT ? arena_alloc(arena, size + 1) : NULL;

    return bytes && pread(file, bytes, size, (off_t)offset) == (ssize_t)size ? bytes : NULL;
}

/* Where the program starts in memory, which tells how far the kernel has moved its addresses. */
static uint64_t entry_of(struct arena *arena, const struct process_table *table, pid_t pid)
{
    const ElfW(auxv_t) *entry = (const void *)process_read(arena, table, pid, "auxv");

    while (entry->a_type != AT_NULL && entry->a_type != AT_ENTRY)
        entry++;
    return entry->a_un.a_val;
}

static void search(struct prompt *prompt, struct arena *arena, const struct process_table *table,
                   pid_t shell)
{
    AUTO_CLOSE int file =
        openat(table->proc, process_path(arena, table, shell, "exe"), O_RDONLY | O_CLOEXEC);
    const ElfW(Ehdr) *header = read_part(arena, file, 0, sizeof(*header));
    const ElfW(Shdr) *sections =
        header ? read_part(arena, file, header->e_shoff, header->e_shnum * sizeof(*sections))
               : NULL;
    size_t at = 0;

    while (sections && at < header->e_shnum && sections[at].sh_type != SHT_DYNSYM)
        at++;
    if (!sections || at == header->e_shnum || sections[at].sh_link >= header->e_shnum)
        return;
    const ElfW(Shdr) *strings = &sections[sections[at].sh_link];
    const char *names = read_part(arena, file, strings->sh_offset, strings->sh_size);
    const ElfW(Sym) *symbols = read_part(arena, file, sections[at].sh_offset, sections[at].sh_size);
    uint64_t base = entry_of(arena, table, shell) - header->e_entry;

    for (size_t i = 0; names && symbols && i < sections[at].sh_size / sizeof(*symbols); i++)
        for (size_t j = 0; j < PROMPT_VARIABLES && symbols[i].st_name < strings->sh_size; j++)
            if (!strcmp(names + symbols[i].st_name, variables[j]))
                prompt->addresses[j] = base + symbols[i].st_value;
}

static bool peek(pid_t pid, void *ours, uint64_t theirs, size_t size)
{
    return theirs && process_vm_readv(pid, &(struct iovec){ours, size}, 1,
                                      &(struct iovec){(void *)theirs, size}, 1, 0) == (ssize_t)size;
}

long prompt_line_number(struct prompt *prompt, const struct process_table *table, pid_t shell)
{
    struct arena arena = {0};
    int lines;
    long number;

    if (!prompt->searched)
        search(prompt, &arena, table, shell);
    prompt->searched = true;
    if (peek(shell, &lines, prompt->addresses[NUMBER], sizeof(lines))) {
        number = lines;
    } else {
        /* The process's own count includes the reads of children that have ended. */
        const char *own = arena_printf(&arena, "task/%s", process_path(&arena, table, shell, "io"));
        const char *count = strstr(process_read(&arena, table, shell, own), "syscr:");
        number = count ? strtol(count + strlen("syscr:"), NULL, 10) : -1;
    }
    arena_free(&arena);
    return number;
}

const char *prompt_line_text(const struct prompt *prompt, struct arena *arena, pid_t shell)
{
    char *text = arena_alloc(arena, 2 * PAGE + 1);
    uintptr_t address = 0;
    int lines = 0;

    peek(shell, &lines, prompt->addresses[LINES], sizeof(lines));
    peek(shell, &address, prompt->addresses[TEXT], sizeof(address));
    /* The page after the line's first may not be mapped. */
    size_t first = PAGE - address % PAGE;
    if (lines > 1 || !peek(shell, text, address, first))
        return NULL;
    peek(shell, text + first, address + first, PAGE);
    size_t length = strlen(text);
    if (length && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return *text ? text : NULL;
}
