#include "launch/advice.h"

#include "base/messages.h"
#include "base/sizes.h"
#include "driver/opencl.h"
#include "source/members.h"

static void clspec_extend_cause(clspec_cause *cause, const char *text)
{
    size_t length = strlen(cause->text);
    snprintf(cause->text + length, sizeof cause->text - length, "%s", text);
}

void clspec_set_cause(clspec_cause *cause, const char *text)
{
    cause->text[0] = 0;
    clspec_extend_cause(cause, text);
}

/* Under `clspec run` without -b there is no table, so nothing has read a config. */
static void clspec_advise_gen(clspec_cause *cause)
{
    if (!clspec_joint_config().has_table)
        clspec_extend_cause(
            cause, ". This run has no table, so no clspec.toml was read: run `clspec gen . -o build`, with the "
                   "folder of the kernels and that file in place of the dot, then put `clspec run -b build --` before "
                   "the program's command");
}

void clspec_advise_copy(clspec_cause *cause, const char *why, const char *kernel, clspec_key key, int has_source)
{
    static const char from_output[] =
        "build the binary or IL again, from the files that gen writes to kernels/ in its output, or by giving "
        "that output to `clspec compile`, or clear the application's own cache of binaries";
    if (!clspec_is_listed(kernel, key))
        snprintf(cause->text, sizeof cause->text,
                 "%s; add the size to clspec.toml, as `sizes = [[%u, %u, %u]]` under `[kernels.%s]`%s%s", why,
                 (unsigned)clspec_extent(key, 0), (unsigned)clspec_extent(key, 1), (unsigned)clspec_extent(key, 2),
                 kernel, has_source ? "" : ", and ", has_source ? "" : from_output);
    else
        snprintf(cause->text, sizeof cause->text,
                 "%s; the table has a copy for the size, but the program has none that can be used: %s", why,
                 has_source ? "run `clspec gen` again if the kernel was edited, and see CLSPEC_LOG=1 otherwise"
                            : from_output);
    clspec_advise_gen(cause);
}

void clspec_advise_remapping(clspec_cause *cause)
{
    clspec_extend_cause(cause, ". A kernel whose work-items do not cooperate can run remapped instead");
    if (clspec_joint_config().has_table)
        clspec_extend_cause(cause, ", but this one has no remapped copy for such a launch");
    clspec_advise_gen(cause);
}

void clspec_advise_overrun(clspec_cause *cause, const char *kernel, uint32_t line)
{
    snprintf(
        cause->text, sizeof cause->text,
        "it would overrun its __local memory at line %u of its file, so it stays refused; use a smaller size or more "
        "local memory, or allow it with `ignore = [\"local-overrun\"]` under `[kernels.%s]` in clspec.toml",
        (unsigned)line, kernel);
}

void clspec_say_refused(const char *kernel, clspec_key key, cl_int status, const char *why)
{
    if (key)
        clspec_say("kernel '%s' was refused at local size %s with error %d: %s", kernel, clspec_label_of(key).text,
                   (int)status, why);
    else
        clspec_say("kernel '%s' was refused with no local size, with error %d: %s", kernel, (int)status, why);
}
