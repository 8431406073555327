#include "libexec/profile/elf_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#ifdef __aarch64__
#define MACHINE_ELF_TYPE EM_AARCH64
#else
#define MACHINE_ELF_TYPE EM_X86_64
#endif
/* libelf allocates for each section, and a linked file has a few dozen. */
#define MAX_SECTIONS 1024

static struct elf_file *open_files;

/* A read beyond the new end of a truncated file raises this signal inside libdw, which goes on with zeros. */
static void handle_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    for (struct elf_file *file = open_files; file; file = file->next) {
        if ((uintptr_t)info->si_addr - (uintptr_t)file->image < file->size &&
            mmap(file->image, file->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
            file->is_damaged = true;
            return;
        }
    }
    signal(number, SIG_DFL);
}

static void prepare(void)
{
    static bool is_prepared;
    if (is_prepared)
        return;
    is_prepared = true;
    elf_version(EV_CURRENT);
    struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGBUS);
    sigaction(SIGBUS, &action, NULL);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

static void read_build_id(struct elf_file *file)
{
    GElf_Phdr segment;
    for (size_t index = 0; elf_file_next_segment(file, PT_NOTE, &index, &segment);) {
        Elf_Data *notes = elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_NHDR);
        GElf_Nhdr note;
        for (size_t at = 0, name, value; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
            const char *bytes = notes->d_buf;
            if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > sizeof(file->build_id.bytes) ||
                note.n_namesz != sizeof(ELF_NOTE_GNU) || memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) != 0)
                continue;
            file->build_id = (struct build_id){.size = note.n_descsz, .address = segment.p_vaddr + value};
            memcpy(file->build_id.bytes, bytes + value, note.n_descsz);
            return;
        }
    }
}

static bool read_header(struct elf_file *file)
{
    Elf64_Ehdr header;
    if (!elf_file_read(file, 0, &header, sizeof(header)))
        return false;
    file->headers = (struct range){header.e_shoff, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_machine == MACHINE_ELF_TYPE && header.e_shnum <= MAX_SECTIONS &&
           (header.e_shnum || !header.e_shoff) && header.e_shoff <= file->size;
}

static size_t page_start(size_t offset)
{
    return offset - offset % (size_t)getpagesize();
}

/* libelf writes to a section's header when it decompresses the section. The rest stays read-only, since strict
 * overcommit would charge all of it to the memory that the job needs. */
static bool allow_writing_headers(const struct elf_file *file)
{
    size_t start = page_start(file->headers.start),
           end = file->headers.end < file->size ? file->headers.end : file->size;
    return file->fd < 0 || mprotect(file->image + start, end - start, PROT_READ | PROT_WRITE) == 0;
}

static struct elf_file *begin(struct elf_file *file)
{
    prepare();
    LL_PREPEND(open_files, file);
    file->elf = read_header(file) && allow_writing_headers(file) ? elf_memory(file->image, file->size) : NULL;
    if (file->elf)
        read_build_id(file);
    else
        elf_file_close(&file);
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    /* Merely opening a device or a named pipe has effects. */
    int fd = file_is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd < 0)
        return NULL;
    struct elf_file *file = xcalloc(1, sizeof(*file));
    file->fd = fd;
    if (fstat(fd, &file->status) == 0 && S_ISREG(file->status.st_mode)) {
        void *image = mmap(NULL, (size_t)file->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        file->image = image == MAP_FAILED ? NULL : image;
        file->size = file->image ? (size_t)file->status.st_size : 0;
        /* Reading ahead would fetch megabytes of a file that is not cached, for a few bytes. */
        madvise(file->image, file->size, MADV_RANDOM);
    }
    return begin(file);
}

struct elf_file *elf_file_open_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    if (!header || !header->e_shnum)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct elf_file file = {.fd = -1, .image = xmemdup(header, size), .size = size, .may_stay_open = true};
    return begin(xmemdup(&file, sizeof(file)));
}

bool elf_file_read(const struct elf_file *file, uint64_t offset, void *data, size_t size)
{
    if (!file->image || offset > file->size || size > file->size - offset)
        return false;
    if (file->fd >= 0)
        return pread(file->fd, data, size, (off_t)offset) == (ssize_t)size;
    memcpy(data, file->image + offset, size);
    return true;
}

size_t elf_file_read_loaded(const struct elf_file *file, uint64_t address, void *data, size_t size)
{
    GElf_Phdr segment;
    for (size_t index = 0; elf_file_next_segment(file, PT_LOAD, &index, &segment);) {
        uint64_t within = address - segment.p_vaddr;
        if (within >= segment.p_filesz)
            continue;
        size = size < segment.p_filesz - within ? size : segment.p_filesz - within;
        return elf_file_read(file, segment.p_offset + within, data, size) ? size : 0;
    }
    return 0;
}

bool elf_file_next_segment(const struct elf_file *file, uint32_t type, size_t *index, GElf_Phdr *segment)
{
    while (gelf_getphdr(file->elf, (int)(*index)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

const char *elf_file_next_section(const struct elf_file *file, Elf_Scn **section, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    while ((*section = elf_nextscn(file->elf, *section)))
        if (gelf_getshdr(*section, header) && header->sh_type != SHT_NOBITS && header->sh_size <= file->size)
            return text_or(elf_strptr(file->elf, names, header->sh_name), "");
    return NULL;
}

Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    for (const char *found; (found = elf_file_next_section(file, &section, header));)
        if (text_equal(found, name))
            return section;
    return NULL;
}

bool elf_file_has_changed(const struct elf_file *file)
{
    struct stat status;
    return file->is_damaged ||
           (file->fd >= 0 && (fstat(file->fd, &status) != 0 || !file_versions_are_equal(&status, &file->status)));
}

void elf_file_release_pages(const struct elf_file *file)
{
    if (!file || file->fd < 0)
        return;
    /* The pages with the sections' headers stay, since libelf may have written to them. */
    size_t after = page_start(file->headers.end + (size_t)getpagesize() - 1);
    madvise(file->image, page_start(file->headers.start), MADV_DONTNEED);
    if (after < file->size)
        madvise(file->image + after, file->size - after, MADV_DONTNEED);
}

void elf_file_close(struct elf_file **file)
{
    struct elf_file *closed = *file;
    if (!closed)
        return;
    elf_end(closed->elf);
    LL_DELETE(open_files, closed);
    if (closed->fd < 0) {
        free(closed->image);
    } else {
        munmap(closed->image, closed->size);
        close(closed->fd);
    }
    free(closed);
    *file = NULL;
}

bool build_ids_are_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

bool file_versions_are_equal(const struct stat *a, const struct stat *b)
{
    return file_is_same(a, b) && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}
