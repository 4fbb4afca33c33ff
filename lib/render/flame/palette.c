#include "render/flame/palette.h"

#include <math.h>

enum {
    WHITE = 0xffffff,
    STRUCTURE = 0xcfd4de,
    UNCHANGED = 0xe4e6eb,
    GROWN = 0xf4645f,
    SHRUNK = 0x4f9cf0,
    SHADE_COUNT = 16,
};

#define INLINED_PALENESS 0.38

static const struct color_family FIXED_FAMILIES[] = {
    {"program", 0xff9140, 0xffab4d},        {KIND_NATIVE, 0xff8662, 0xffc457},
    {"library", 0xfa7f78, 0xfd9d80},        {"runtime", 0xfbc455, 0xfcd87c},
    {KIND_STUB, 0xb3bdd1, 0xc5cddd},        {KIND_KERNEL, 0xcf9f7a, 0xdfb894},
    {"missing frames", 0x9ca3b0, 0x9ca3b0},
};

/* Managed kinds take these in turn. */
static const struct color_family MANAGED_FAMILIES[] = {
    {NULL, 0x35c7ab, 0x62d9a2},
    {NULL, 0x62aef7, 0x82cff7},
    {NULL, 0xb196f7, 0xd0a8f5},
};

static uint32_t mix(uint32_t from, uint32_t to, double share)
{
    uint32_t color = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double channel = (from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share;
        color |= (uint32_t)channel << shift;
    }
    return color;
}

const char *palette_family_name(const struct flame_label *label)
{
    const struct site_content *site = label->site;
    if (!site) {
        return NULL;
    }
    if (site->flags & SITE_MARK) {
        return "missing frames";
    }
    if (strcmp(site->source.kind, KIND_NATIVE) != 0 || !site->source.module) {
        return site->source.kind;
    }
    return site->flags & SITE_RUNTIME   ? "runtime"
           : site->flags & SITE_PROGRAM ? "program"
                                        : "library";
}

static const struct color_family *find_family(const struct color_family *families, size_t count,
                                              const char *name)
{
    for (size_t index = 0; index < count; index++) {
        if (strcmp(families[index].name, name) == 0) {
            return &families[index];
        }
    }
    return NULL;
}

uint32_t palette_color(struct palette *palette, const struct flame_label *label)
{
    const char *name = palette_family_name(label);
    if (!name) {
        return STRUCTURE;
    }
    const struct color_family *family =
        find_family(palette->families.items, palette->families.count, name);
    if (!family) {
        family = find_family(FIXED_FAMILIES, COUNT_OF(FIXED_FAMILIES), name);
        if (!family) {
            family = &MANAGED_FAMILIES[palette->managed_count++ % COUNT_OF(MANAGED_FAMILIES)];
        }
        VECTOR_PUSH(&palette->families, (struct color_family){name, family->from, family->to});
    }
    double shade = (double)(bytes_hash(bytes_of_string(label->text)) % SHADE_COUNT);
    return mix(family->from, family->to, shade / (SHADE_COUNT - 1));
}

uint32_t palette_family_color(const struct color_family *family)
{
    return mix(family->from, family->to, 0.5);
}

uint32_t palette_inlined(uint32_t color)
{
    return mix(color, WHITE, INLINED_PALENESS);
}

uint32_t palette_change(double change)
{
    return mix(UNCHANGED, change > 0 ? GROWN : SHRUNK, fabs(change) < 1 ? fabs(change) : 1);
}

void palette_deinit(struct palette *palette)
{
    VECTOR_DEINIT(&palette->families);
}
