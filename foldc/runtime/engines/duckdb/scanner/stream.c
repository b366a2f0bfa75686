// Offers files as an Arrow C stream: one batch for each block of lines, parsed ahead by a few threads.
// Batches are given in order. A block that starts inside quotes is thus never seen, as the one before it is refused.

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the scanner takes the first byte of a word for its lowest"
#endif

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};
struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#define LONGEST_LINE (1 << 19)
#define MOST_HELPERS 16
#define MOST_AHEAD (2 * MOST_HELPERS + 2)

enum { NULLABLE = 2 };
enum { ENDED = 1, GAVE_UP = 2 };

typedef struct { char *path; long start, size; uint64_t inode; } File;
typedef struct { void *start; size_t size; } Memory;
typedef struct { struct ArrowArray array; const void *buffers[4]; } Child;
typedef struct Block {
    Memory bytes, columns;
    int64_t size;
    long rows;
    struct Block *next_spare;
} Block;
// A thread's room for splitting a block.
typedef struct { Memory marks, fields; } Workspace;

// The caller's, and constant while any stream is open, but for the last two fields.
typedef struct {
    Dialect dialect;
    Spelling spelling;
    long column_count, file_count, block_size, helpers;
    const Column *columns;
    const File *files;
    long outcome, blocks_given;
} Plan;

typedef struct {
    Plan *plan;
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_block;
    pthread_t helpers[MOST_HELPERS];
    long started, file, offset, claimed, given;
    bool stopping;
    // By the block's number, modulo their count.
    Block *parsed[MOST_AHEAD];
    Workspace own;
} Scan;

// Blocks are used again, since fresh pages cost as much as parsing them.
static Block *spare_blocks;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static Block refused_block;

static void *reserve(Memory *memory, size_t size) {
    if (size > memory->size) {
        free(memory->start);
        memory->start = malloc(size + size / 4);
        memory->size = memory->start ? size + size / 4 : 0;
    }
    return memory->start;
}

static Block *take_spare(void) {
    pthread_mutex_lock(&spare_lock);
    Block *block = spare_blocks;
    if (block) spare_blocks = block->next_spare;
    pthread_mutex_unlock(&spare_lock);
    return block;
}

static void keep_spare(Block *block) {
    if (!block || block == &refused_block) return;
    pthread_mutex_lock(&spare_lock);
    block->next_spare = spare_blocks;
    spare_blocks = block;
    pthread_mutex_unlock(&spare_lock);
}

// Each block opens its file anew, and must not mix in the rows of one that has since taken its name.
static int open_unreplaced(const File *file) {
    struct stat status;
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || (!fstat(descriptor, &status) && status.st_ino == file->inode)) return descriptor;
    close(descriptor);
    return -1;
}

// Reads the lines that start in one block of the file, and ends the last with LF. Gives their first byte.
static Byte *read_lines(const File *file, long offset, long block_size, Block *block) {
    // The byte before the block tells whether a line starts with it.
    long before = offset > file->start, from = offset - before, left = file->size - from;
    long own = before + block_size, got = 0;
    Byte *bytes = reserve(&block->bytes, own + LONGEST_LINE + 1 + PADDING), *last = NULL;
    int descriptor = bytes ? open_unreplaced(file) : -1;
    if (descriptor < 0) return NULL;
    for (long beyond = LONGEST_LINE / 128; !last && got < left && beyond <= LONGEST_LINE; beyond *= 128) {
        long wanted = own + beyond < left ? own + beyond : left;
        if (pread(descriptor, bytes + got, wanted - got, from + got) != wanted - got) break;
        got = wanted;
        if (got >= own) last = memchr(bytes + own - 1, '\n', got - own + 1);
    }
    close(descriptor);
    if (!last && got < left) return NULL;
    if (!last) *(last = bytes + got - (bytes[got - 1] == '\n')) = '\n';
    memset(last + 1, 0, PADDING);
    Byte *first = before ? (Byte *)memchr(bytes, '\n', last + 1 - bytes) + 1 : bytes;
    block->size = last + 1 - first;
    return first;
}

static size_t aligned(size_t size) { return (size + 15) / 16 * 16; }
static void release_child(struct ArrowArray *array) { array->release = NULL; }

// The block's columns hold a pointer to each child, then the children, and then their buffers.
static bool parse_block(const Plan *plan, long file, long offset, Workspace *room, Block *block) {
    Byte *bytes = read_lines(&plan->files[file], offset, plan->block_size, block);
    uint32_t *marks = bytes ? reserve(&room->marks, (block->size + 8) * sizeof *marks) : NULL;
    long count = marks ? find_marks(bytes, block->size, plan->dialect, marks) : -1;
    Field *fields = count < 0 ? NULL : reserve(&room->fields, (count + 1) * sizeof *fields);
    long rows = block->rows = fields ? find_fields(bytes, marks, count, plan->dialect, fields) : -1;
    if (rows <= 0) return !rows;
    size_t bitmap = aligned(rows / 8 + 1), headers = aligned(plan->column_count * (sizeof(void *) + sizeof(Child)));
    struct ArrowArray **pointers = reserve(&block->columns, headers + plan->column_count * (bitmap + rows * 16));
    if (!pointers) return false;
    Child *child = (Child *)(pointers + plan->column_count);
    Byte *valid = (Byte *)pointers + headers;
    for (const Column *column = plan->columns; column < plan->columns + plan->column_count; column++, child++) {
        Byte *values = valid + bitmap;
        long nulls = 0;
        memset(valid, 0xFF, bitmap);
        if (column->kind == 'n')
            for (long row = 0; row < rows; row++) ((int64_t *)values)[row] = file;
        else
            nulls = fill_column(column, plan->spelling, bytes, fields, plan->dialect, rows, valid, values);
        if (nulls < 0) return false;
        int buffers = column->kind == 't' ? 4 : 2;
        *child = (Child){{rows, nulls, .n_buffers = buffers, .buffers = child->buffers, .release = release_child},
                         {nulls ? valid : NULL, values, bytes, &block->size}};
        *pointers++ = &child->array;
        valid = values + aligned(rows * column->value_size);
    }
    return true;
}

// Parses the next block if there is one, and room for it. The scan is locked before and after.
static bool parse_next(Scan *scan, Workspace *room) {
    const Plan *plan = scan->plan;
    const File *files = plan->files;
    while (scan->file < plan->file_count && files[scan->file].start + scan->offset >= files[scan->file].size)
        scan->file++, scan->offset = 0;
    if (scan->file == plan->file_count || scan->claimed - scan->given >= 2 * scan->started + 2) return false;
    long number = scan->claimed++, file = scan->file, offset = files[file].start + scan->offset;
    scan->offset += plan->block_size;
    pthread_mutex_unlock(&scan->lock);
    Block *block = take_spare();
    block = block ? block : calloc(1, sizeof *block);
    if (!block || !parse_block(plan, file, offset, room, block)) keep_spare(block), block = &refused_block;
    pthread_mutex_lock(&scan->lock);
    scan->parsed[number % MOST_AHEAD] = block;
    pthread_cond_signal(&scan->has_block);
    return true;
}

static void *help(void *argument) {
    Scan *scan = argument;
    Workspace room = {0};
    pthread_mutex_lock(&scan->lock);
    while (!scan->stopping)
        if (!parse_next(scan, &room)) pthread_cond_wait(&scan->has_room, &scan->lock);
    pthread_mutex_unlock(&scan->lock);
    free(room.marks.start), free(room.fields.start);
    return NULL;
}

// Gives NULL at the end. Rather than wait for a helper, it parses a later block.
static Block *next_block(Scan *scan) {
    pthread_mutex_lock(&scan->lock);
    while (!scan->claimed && scan->started < scan->plan->helpers && scan->started < MOST_HELPERS
           && !pthread_create(&scan->helpers[scan->started], NULL, help, scan))
        scan->started++;
    Block **next = &scan->parsed[scan->given % MOST_AHEAD];
    while (!*next) {
        if (parse_next(scan, &scan->own)) continue;
        if (scan->given == scan->claimed) break;
        pthread_cond_wait(&scan->has_block, &scan->lock);
    }
    Block *block = *next;
    if (block && block != &refused_block) *next = NULL, scan->plan->blocks_given = ++scan->given;
    pthread_cond_signal(&scan->has_room);
    pthread_mutex_unlock(&scan->lock);
    return block;
}

static void release_batch(struct ArrowArray *batch) {
    keep_spare(batch->private_data);
    batch->release = NULL;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    static const void *no_nulls[1];
    Scan *scan = stream->private_data;
    Block *block;
    while ((block = next_block(scan)) && block != &refused_block && !block->rows) keep_spare(block);
    batch->release = NULL;
    if (!block || block == &refused_block) {
        scan->plan->outcome = block ? GAVE_UP : ENDED;
        return block ? EINVAL : 0;
    }
    *batch = (struct ArrowArray){block->rows, .n_buffers = 1, .n_children = scan->plan->column_count,
                                 .buffers = no_nulls, .children = block->columns.start, .release = release_batch,
                                 .private_data = block};
    return 0;
}

static void release_schema(struct ArrowSchema *schema) {
    free(schema->children);
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    const Plan *plan = ((Scan *)stream->private_data)->plan;
    struct ArrowSchema **pointers = calloc(plan->column_count, sizeof *pointers + sizeof **pointers);
    if (!pointers) return ENOMEM;
    for (long number = 0; number < plan->column_count; number++) {
        const Column *column = &plan->columns[number];
        pointers[number] = (struct ArrowSchema *)(pointers + plan->column_count) + number;
        *pointers[number] =
            (struct ArrowSchema){column->arrow_type, column->name, .flags = NULLABLE, .release = release_schema};
    }
    *schema = (struct ArrowSchema){"+s", "", .n_children = plan->column_count, .children = pointers,
                                   .release = release_schema};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) { return (void)stream, "the scanner gave up"; }

static void release_stream(struct ArrowArrayStream *stream) {
    Scan *scan = stream->private_data;
    pthread_mutex_lock(&scan->lock);
    scan->stopping = true;
    pthread_cond_broadcast(&scan->has_room);
    pthread_mutex_unlock(&scan->lock);
    for (long helper = 0; helper < scan->started; helper++) pthread_join(scan->helpers[helper], NULL);
    if (scan->given) scan->plan->blocks_given = 0;
    for (long place = 0; place < MOST_AHEAD; place++) keep_spare(scan->parsed[place]);
    for (Block *block; (block = take_spare()); free(block)) free(block->bytes.start), free(block->columns.start);
    free(scan->own.marks.start), free(scan->own.fields.start), free(scan);
    stream->release = NULL;
}

static const char CAPSULE_NAME[] = "arrow_array_stream";
static void *(*capsule_pointer)(void *capsule, const char *name);

static void free_capsule(void *capsule) {
    struct ArrowArrayStream *stream = capsule_pointer(capsule, CAPSULE_NAME);
    if (stream->release) stream->release(stream);
    free(stream);
}

// A Python capsule with a stream that reads nothing until it is asked. Python's functions are passed in, so that
// building needs none of its headers.
void *stream_capsule(Plan *plan, void *(*new_capsule)(void *, const char *, void (*)(void *)),
                     void *(*get_pointer)(void *, const char *), void *(*no_memory)(void)) {
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    Scan *scan = malloc(sizeof *scan);
    if (!stream || !scan) return free(stream), free(scan), no_memory();
    *scan = (Scan){plan, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, scan};
    capsule_pointer = get_pointer;
    return new_capsule(stream, CAPSULE_NAME, free_capsule);
}
