#include "variant/forms.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/traits.h"

int clspec_make_form(clspec_form_kind kind, clspec_key key, const clspec_traits *traits, cl_device_id device,
                     clspec_form *form)
{
    unsigned items = (unsigned)((clspec_items(key) + 127) / 128 * 128), registers;
    memset(form, 0, sizeof *form);
    form->kind = kind;
    if (kind == CLSPEC_REMAP_FORM) {
        snprintf(form->option, sizeof form->option, " -DCLSPEC_REMAP");
    } else if (kind == CLSPEC_EXACT_FORM) {
        form->required = key;
        snprintf(form->attribute, sizeof form->attribute, "__attribute__((reqd_work_group_size(%u,%u,%u)))",
                 (unsigned)clspec_extent(key, 0), (unsigned)clspec_extent(key, 1), (unsigned)clspec_extent(key, 2));
    } else if (traits->has_range_attribute) {
        form->range = items < 512 ? 512 : items;
        snprintf(form->attribute, sizeof form->attribute, "__attribute__((amdgpu_flat_work_group_size(1,%u)))",
                 form->range);
    } else if ((registers = clspec_register_budget(traits, device, items)) != 0) {
        snprintf(form->option, sizeof form->option, " -cl-nv-maxrregcount=%u", registers);
    }
    return form->attribute[0] || form->option[0];
}

void clspec_variant_contents(const clspec_build *build, const clspec_form *form, unsigned char digest[32])
{
    clspec_hash hash;
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, build->key, 32);
    clspec_hash_text(&hash, form->attribute);
    clspec_hash_text(&hash, form->option);
    clspec_hash_finish(&hash, digest);
}

/* A kernel's own amdgpu_flat_work_group_size would override either attribute, so it is made to agree or to vanish. */
static void clspec_override_own_range(const clspec_form *form, clspec_buffer *prefix)
{
    static const char *const spellings[] = {"amdgpu_flat_work_group_size", "__amdgpu_flat_work_group_size__"};
    for (int i = 0; i < 2; i++) {
        clspec_append_text(prefix, "\n#define ");
        clspec_append_text(prefix, spellings[i]);
        clspec_append_text(prefix, "(least, most) ");
        if (form->range) {
            clspec_append_text(prefix, "amdgpu_flat_work_group_size(1,");
            clspec_append_number(prefix, form->range);
            clspec_append_text(prefix, ")");
        }
    }
}

void clspec_write_prefix(const clspec_build *build, const clspec_form *form, const unsigned char contents[32],
                         clspec_buffer *prefix)
{
    clspec_append_text(prefix, CLSPEC_VARIANT_MARK);
    clspec_append_hex(prefix, contents);
    clspec_append_text(prefix, " */\n");
    if (form->attribute[0]) {
        clspec_append_text(prefix,
                           "#undef kernel\n#undef __kernel\n#define kernel __kernel\n#define __kernel __kernel ");
        clspec_append_text(prefix, form->attribute);
        if (build->has_own_range)
            clspec_override_own_range(form, prefix);
    }
    clspec_append_text(prefix, "\n#line 1\n");
}
