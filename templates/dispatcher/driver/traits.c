#include "driver/traits.h"

#include "base/buffer.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "driver/opencl.h"
#include "driver/queries.h"

void clspec_read_traits(cl_device_id device, clspec_traits *traits)
{
    clspec_buffer answer = CLSPEC_EMPTY_BUFFER;
    const char *version = clspec_platform_text(device, CL_PLATFORM_VERSION, &answer), *name;
    int is_pocl = strstr(version, "PoCL") != NULL, is_oclgrind = strstr(version, "Oclgrind") != NULL;
    int is_amd = strstr(version, "AMD-APP") != NULL, is_nvidia = strstr(version, "CUDA") && !is_pocl, is_other_runtime;
    uint64_t type = 0;
    memset(traits, 0, sizeof *traits);
    if (!CLSPEC_ASK(traits->vendor, GetDeviceInfo, device, CL_DEVICE_VENDOR_ID))
        traits->vendor = 0;
    name = clspec_platform_text(device, CL_PLATFORM_NAME, &answer);
    is_other_runtime = strstr(name, "rusticl") || strstr(name, "Clover") || strstr(name, "Apple") ||
                       strstr(name, "OpenCLOn12") || strstr(name, "clvk") ||
                       (is_amd && CLSPEC_ASK(type, GetDeviceInfo, device, CL_DEVICE_TYPE) && type & CL_DEVICE_TYPE_CPU);
    traits->group_rule = is_other_runtime                  ? CLSPEC_UNKNOWN_GROUPS
                         : traits->vendor == CLSPEC_AMD    ? CLSPEC_AMD_GROUPS
                         : traits->vendor == CLSPEC_NVIDIA ? CLSPEC_NVIDIA_GROUPS
                                                           : CLSPEC_UNKNOWN_GROUPS;
    traits->keeps_failed_arguments = is_pocl || is_oclgrind || is_nvidia;
    traits->skips_system_directories = traits->keeps_kernel_order = is_pocl || is_oclgrind;
    traits->defaults_to_modern = traits->compiles_for_binary = traits->races_on_sub_buffers = is_pocl;
    traits->understates_limits = is_nvidia;
    traits->option_prefix = is_pocl ? "POCL" : is_oclgrind ? "OCLGRIND" : is_amd ? "AMD" : is_nvidia ? "NVIDIA" : "";
    traits->physical_line_prefix = is_nvidia ? "<kernel>:" : is_oclgrind ? "input.cl:" : NULL;
    traits->has_range_attribute = traits->vendor == CLSPEC_AMD;
    if (is_amd && CLSPEC_FETCH(&answer, GetDeviceInfo, device, CL_DRIVER_VERSION)) {
        /* "LC" marks the compiler that is built on LLVM's own back end. Polaris and Vega on Windows have HSAIL. */
        traits->has_range_attribute &= strstr(answer.data, ",LC") != NULL;
        traits->skips_working_directory = strstr(answer.data, "HSA1.1,LC") != NULL;
    }
    free(answer.data);
}

#define CLSPEC_OPTION_VARIABLES 9

/* The environment variables that drivers add to every build's options. */
static const char *const clspec_option_variables[CLSPEC_OPTION_VARIABLES] = {
    "AMD_OCL_BUILD_OPTIONS",       "AMD_OCL_BUILD_OPTIONS_APPEND", "AMD_OCL_LINK_OPTIONS",
    "AMD_OCL_LINK_OPTIONS_APPEND", "POCL_EXTRA_BUILD_FLAGS",       "OCLGRIND_BUILD_OPTIONS",
    "CLOVER_EXTRA_BUILD_OPTIONS",  "CLOVER_EXTRA_COMPILE_OPTIONS", "IGC_ExtraOCLOptions"};
static clspec_buffer clspec_first_options[CLSPEC_OPTION_VARIABLES];

void clspec_note_driver_options(void)
{
    for (int i = 0; i < CLSPEC_OPTION_VARIABLES; i++)
        clspec_setting(clspec_option_variables[i], &clspec_first_options[i]);
}

static void clspec_append_search_path(clspec_buffer *into, const char *path)
{
#ifdef _WIN32
    const char *const separator = ";";
#else
    const char *const separator = ":";
#endif
    for (int more = *path != 0; more; path++) {
        size_t size = strcspn(path, separator);
        clspec_append_text(into, size ? " -I \"" : " -I \".");
        clspec_append(into, path, size);
        clspec_append_text(into, "\"");
        path += size;
        more = *path != 0;
    }
}

void clspec_append_driver_options(const clspec_traits *traits, clspec_buffer *into)
{
    clspec_buffer value = CLSPEC_EMPTY_BUFFER;
    clspec_append_text(into, "");
    for (int i = 0; i < CLSPEC_OPTION_VARIABLES; i++) {
        const char *values[2] = {clspec_text_of(&clspec_first_options[i]), NULL};
        if (strncmp(clspec_option_variables[i], traits->option_prefix, strlen(traits->option_prefix)) != 0)
            continue;
        values[1] = clspec_setting(clspec_option_variables[i], &value);
        into->failed |= value.failed;
        for (int j = !strcmp(values[0], values[1]); j < 2; j++) {
            clspec_append_text(into, *values[j] ? " " : "");
            clspec_append_text(into, values[j]);
        }
    }
    if (!traits->skips_system_directories) {
        clspec_append_search_path(into, clspec_setting("CPATH", &value));
        clspec_append_search_path(into, clspec_setting("C_INCLUDE_PATH", &value));
    }
    free(value.data);
}

int clspec_is_true_limit(const clspec_traits *traits, size_t stated)
{
    return stated != CLSPEC_DEFAULT_CAP && traits->vendor != CLSPEC_AMD;
}

unsigned clspec_register_budget(const clspec_traits *traits, cl_device_id device, unsigned items)
{
    cl_uint registers;
    return traits->vendor == CLSPEC_NVIDIA &&
                   CLSPEC_ASK(registers, GetDeviceInfo, device, CLSPEC_REGISTERS_PER_BLOCK_NV)
               ? registers / items / 8 * 8
               : 0;
}
