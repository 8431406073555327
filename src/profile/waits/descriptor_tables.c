#include "profile/waits/descriptor_tables.h"

#include "base/clock.h"

#include <stdio.h>
#include <sys/stat.h>

#define MAX_DESCRIPTORS_READ 2048
#define MAX_ENTRIES_KEPT 32768

struct table_entry {
    uint64_t key;
    int fd;
};

struct descriptor_table {
    pid_t pid;
    int descriptors_read;
    double time;
    int64_t cpu_nanoseconds;
    ARRAY(struct table_entry) entries;
};

struct descriptor_tables {
    ARRAY(struct descriptor_table) tables;
    size_t entry_count;
};

static void add_entry(int fd, void *context)
{
    struct descriptor_table *table = context;
    struct descriptor descriptor;
    if (table->descriptors_read++ >= MAX_DESCRIPTORS_READ || !descriptor_read(table->pid, fd, &descriptor))
        return;
    uint64_t key = descriptor_key(descriptor.link);
    if (key)
        *ARRAY_PUSH(table->entries) = (struct table_entry){key, fd};
}

static void read_table(struct descriptor_table *table)
{
    char folder[32];
    snprintf(folder, sizeof(folder), "/proc/%d/fd", (int)table->pid);
    table->entries.count = 0;
    table->descriptors_read = 0;
    process_each_number(folder, add_entry, table);
}

bool opening_read(pid_t pid, int fd, struct opening *opening)
{
    char path[64];
    struct stat link;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)pid, fd);
    /* The link's own permissions show how the file was opened. */
    if (lstat(path, &link) != 0)
        return false;
    *opening = (struct opening){pid, fd, link.st_mode & S_IRUSR, link.st_mode & S_IWUSR};
    return true;
}

/* The table may be old, so each descriptor that it gives is looked at again. */
static void add_openings(const struct descriptor_table *table, uint64_t key, struct openings *openings)
{
    struct descriptor descriptor;
    ARRAY_EACH (entry, table->entries)
        if (entry->key == key && openings->count < MAX_OPENINGS &&
            descriptor_read(table->pid, entry->fd, &descriptor) && descriptor_key(descriptor.link) == key)
            openings->count += opening_read(table->pid, entry->fd, &openings->items[openings->count]);
}

void descriptor_tables_search_process(pid_t pid, uint64_t key, struct openings *openings)
{
    struct descriptor_table table = {pid};
    read_table(&table);
    add_openings(&table, key, openings);
    free(table.entries.items);
}

static void remove_table(struct descriptor_tables *all, struct descriptor_table *table)
{
    all->entry_count -= table->entries.count;
    free(table->entries.items);
    *table = all->tables.items[--all->tables.count];
}

static struct descriptor_table *find_table(const struct descriptor_tables *all, pid_t pid)
{
    ARRAY_EACH (table, all->tables)
        if (table->pid == pid)
            return table;
    return NULL;
}

void descriptor_tables_forget(struct wait_finder *finder, pid_t pid)
{
    struct descriptor_table *table = finder->descriptor_tables ? find_table(finder->descriptor_tables, pid) : NULL;
    if (table)
        remove_table(finder->descriptor_tables, table);
}

static struct descriptor_table *table_of(struct wait_finder *finder, pid_t pid)
{
    struct descriptor_tables *all = finder->descriptor_tables;
    struct descriptor_table *table = find_table(all, pid);
    if (table)
        return table;
    /* The table that was read longest ago makes way. That is also how those of unnoticed processes go. */
    while (all->entry_count > MAX_ENTRIES_KEPT || all->tables.count > finder->tree->processes.count) {
        struct descriptor_table *oldest = all->tables.items;
        ARRAY_EACH (other, all->tables)
            if (other->time < oldest->time)
                oldest = other;
        remove_table(all, oldest);
    }
    table = ARRAY_PUSH(all->tables);
    *table = (struct descriptor_table){pid, .cpu_nanoseconds = -1};
    return table;
}

/* A process that has not run has the descriptors that it had. */
static void update_table(struct descriptor_tables *all, struct descriptor_table *table, double now)
{
    int64_t before = table->cpu_nanoseconds;
    table->time = now;
    if (process_cpu_nanoseconds(table->pid, &table->cpu_nanoseconds) && table->cpu_nanoseconds == before)
        return;
    all->entry_count -= table->entries.count;
    read_table(table);
    all->entry_count += table->entries.count;
}

enum relation {
    RELATION_SELF_OR_PARENT,
    RELATION_CHILD,
    RELATION_SIBLING,
    RELATION_DISTANT,
};

static enum relation relation_to(const struct job_process *process, pid_t pid, pid_t parent)
{
    if (process->pid == pid || process->pid == parent)
        return RELATION_SELF_OR_PARENT;
    if (process->stat.parent == pid)
        return RELATION_CHILD;
    return process->stat.parent == parent ? RELATION_SIBLING : RELATION_DISTANT;
}

bool descriptor_tables_search_job(struct query *query, uint64_t key, double since, struct openings *openings)
{
    struct wait_finder *finder = query->finder;
    const struct job_process *self = tree_find(finder->tree, query->thread->pid);
    if (!finder->descriptor_tables)
        finder->descriptor_tables = xcalloc(1, sizeof(struct descriptor_tables));
    if (!self || !budget_has_credit(&finder->holder_budget, query))
        return false;
    bool is_complete = true;
    double cpu_seconds = clock_own_cpu();
    for (enum relation relation = 0; relation <= RELATION_DISTANT && is_complete; relation++) {
        ARRAY_EACH (process, finder->tree->processes) {
            if (relation_to(process, self->pid, self->stat.parent) != relation || openings->count == MAX_OPENINGS)
                continue;
            struct descriptor_table *table = table_of(finder, process->pid);
            if (table->time <= since && budget_has_credit(&finder->holder_budget, query)) {
                update_table(finder->descriptor_tables, table, query->now);
                budget_charge(&finder->holder_budget, &cpu_seconds);
            }
            is_complete &= table->time > since || relation == RELATION_DISTANT;
            add_openings(table, key, openings);
        }
    }
    budget_charge(&finder->holder_budget, &cpu_seconds);
    return is_complete;
}
