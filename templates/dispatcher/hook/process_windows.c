/* Finding the process's other copies of clspec.c on Windows. loaders_windows.c finds the OpenCL library. */

#include "base/atomic.h"
#include "hook/intercept.h"
#include "hook/modules_windows.h"
#include "hook/process.h"
#include "source/table.h"

#ifdef _WIN32

/* Every module with a clspec.c has this section. In the leader's, one word points to its dispatcher. Incremental
   linking may put zeros around it. */
#ifdef _MSC_VER
#pragma section(".clspec", read, write)
__declspec(allocate(".clspec")) static clspec_atomic clspec_leader_word = 0;
#else
__attribute__((section(".clspec"), used)) static clspec_atomic clspec_leader_word = 0;
#endif

int clspec_holds_dispatcher(HMODULE module)
{
    size_t size;
    return clspec_section(module, ".clspec", &size) != NULL;
}

void clspec_pin(void)
{
    clspec_pin_module(&clspec_leader_word);
}

static void clspec_find_leader(HMODULE module, void *leader)
{
    size_t size, i;
    const uintptr_t *words = (const uintptr_t *)clspec_section(module, ".clspec", &size);
    for (i = 0; i < size / sizeof *words; i++) {
        const clspec_dispatcher *found = (const clspec_dispatcher *)words[i];
        if (found && !strcmp(found->version, CLSPEC_VERSION))
            *(const clspec_dispatcher **)leader = found;
    }
}

const clspec_dispatcher *clspec_choose_leader(void)
{
    const clspec_dispatcher *leader = clspec_own_dispatcher();
    clspec_each_module(clspec_find_leader, (void *)&leader);
    if (leader == clspec_own_dispatcher())
        clspec_store(&clspec_leader_word, leader);
    return leader;
}

#endif
