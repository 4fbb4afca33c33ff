#include "symbol/dwarf/session.h"

#include "sonames.h"

/* As in ELF, section 0 is empty. */
enum { SHOWN_SECTION_COUNT = 1 + LIBDWARF_SECTION_COUNT, OFFSET_SIZE = 4 };

#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Obj_Access_Section_a section_description;
typedef Dwarf_Small byte_order;
#define DESCRIPTION(text, bytes) ((section_description){.as_name = (text), .as_size = (bytes)})
#define BYTE_ORDER_OF(big_endian) ((big_endian) ? DW_END_big : DW_END_little)
#else
typedef Dwarf_Half section_number;
typedef Dwarf_Obj_Access_Section section_description;
typedef Dwarf_Endianness byte_order;
#define DESCRIPTION(text, bytes) ((section_description){.name = (text), .size = (bytes)})
#define BYTE_ORDER_OF(big_endian) ((big_endian) ? DW_OBJECT_MSB : DW_OBJECT_LSB)
#endif

struct libdwarf libdwarf;

bool libdwarf_load(struct error *error)
{
#define LIBDWARF_ENTRY(function) LIBRARY_FUNCTION(libdwarf, function),
    const struct library_function functions[] = {LIBDWARF_FUNCTIONS(LIBDWARF_ENTRY)};
    static bool loaded;
    if (!loaded && library_load(SONAME_DWARF, functions, COUNT_OF(functions), error)) {
        /* Tracking every allocation doubles the time of a walk, so we free what we are given. */
        libdwarf.dwarf_set_de_alloc_flag(0);
        loaded = true;
    }
    return loaded;
}

static struct bytes shown_section(const struct dwarf_session *session, section_number number)
{
    bool exists = number > 0 && number < SHOWN_SECTION_COUNT;
    return exists ? session->sections[number - 1] : (struct bytes){0};
}

static int describe_section(void *context, section_number number, section_description *description,
                            int *error UNUSED)
{
    const struct dwarf_session *session = context;
    size_t size = shown_section(session, number).size;
    bool is_types = number == 1 + SECTION_INFO && session->in_types_section;
    const char *name = size == 0 ? "" : dwarf_section_names[is_types ? SECTION_TYPES : number - 1];
    *description = DESCRIPTION(name, size);
    return DW_DLV_OK;
}

static int load_section(void *session, section_number number, Dwarf_Small **data, int *error UNUSED)
{
    *data = without_const(shown_section(session, number).data);
    return *data ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

static byte_order get_byte_order(void *session)
{
    return BYTE_ORDER_OF(((struct dwarf_session *)session)->encoding.big_endian);
}

static Dwarf_Small get_length_size(void *session UNUSED)
{
    return OFFSET_SIZE;
}

static Dwarf_Small get_pointer_size(void *session)
{
    return ((struct dwarf_session *)session)->encoding.word_size;
}

static Dwarf_Unsigned get_section_count(void *session UNUSED)
{
    return SHOWN_SECTION_COUNT;
}

#ifdef DW_LIBDWARF_VERSION
/* libdwarf refuses any size that exceeds the file's. */
static Dwarf_Unsigned get_file_size(void *session)
{
    Dwarf_Unsigned size = MIB;
    for (section_number i = 0; i < SHOWN_SECTION_COUNT; i++) {
        size += shown_section(session, i).size;
    }
    return size;
}

static const Dwarf_Obj_Access_Methods_a methods = {
    .om_get_section_info = describe_section,
    .om_get_byte_order = get_byte_order,
    .om_get_length_size = get_length_size,
    .om_get_pointer_size = get_pointer_size,
    .om_get_filesize = get_file_size,
    .om_get_section_count = get_section_count,
    .om_load_section = load_section,
};
#else
static const Dwarf_Obj_Access_Methods methods = {
    .get_section_info = describe_section,
    .get_byte_order = get_byte_order,
    .get_length_size = get_length_size,
    .get_pointer_size = get_pointer_size,
    .get_section_count = get_section_count,
    .load_section = load_section,
};
#endif

bool dwarf_session_begin(struct dwarf_session *session)
{
    session->access = (__typeof__(session->access)){session, &methods};
    return dwarf_ok(session,
                    libdwarf.dwarf_object_init_b(&session->access, NULL, NULL, DW_GROUPNUMBER_ANY,
                                                 &session->debug, &session->error));
}

void dwarf_session_end(struct dwarf_session *session)
{
    if (session->debug) {
#ifdef DW_LIBDWARF_VERSION
        libdwarf.dwarf_object_finish(session->debug);
#else
        libdwarf.dwarf_object_finish(session->debug, &session->error);
#endif
    }
    session->debug = NULL;
    arena_deinit(&session->copies);
}

Dwarf_Die dwarf_session_entry(struct dwarf_session *session, uint64_t offset)
{
    Dwarf_Die die = NULL;
    int result = libdwarf.dwarf_offdie_b(session->debug, offset, !session->in_types_section, &die,
                                         &session->error);
    return dwarf_ok(session, result) ? die : NULL;
}
