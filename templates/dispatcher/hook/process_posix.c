/* Finding the OpenCL library, and the process's other copies of clspec.c, on POSIX. */

#include "base/settings.h"
#include "base/system.h"
#include "driver/functions.h"
#include "hook/intercept.h"
#include "hook/process.h"
#include "source/table.h"

#ifndef _WIN32

#include <dlfcn.h>

#ifndef RTLD_NEXT /* Older glibc hides these without _GNU_SOURCE. */
#define RTLD_NEXT ((void *)-1L)
#define RTLD_DEFAULT ((void *)0)
#endif

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 34
/* These are in libdl there, which the OpenCL library brings in, so that the link needs no -ldl. */
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror
#endif

typedef struct {
    const char *file;
    void *base;
    const char *symbol;
    void *address;
} clspec_symbol_info; /* Dl_info, which strict C99 does not declare */

static clspec_symbol_info clspec_locate(const void *address)
{
    typedef int (*locator)(const void *, clspec_symbol_info *);
    locator locate = (locator)(uintptr_t)dlsym(RTLD_DEFAULT, "dladdr");
    clspec_symbol_info found = {NULL, NULL, NULL, NULL};
    if (!address || !locate || !locate(address, &found))
        memset(&found, 0, sizeof found);
    return found;
}

/* A symbol, unless it is an entry point of some clspec.c: that would lead back here. */
static void *clspec_foreign_symbol(void *library, const char *name)
{
    void *address = dlsym(library, name), *base = clspec_locate(address).base;
    return base != clspec_locate(clspec_own_dispatcher()).base &&
                   base != clspec_locate(dlsym(library, "clspec_sizes")).base
               ? address
               : NULL;
}

/* The library that the application's other calls go to. The linker may have dropped it as not needed. */
static void *clspec_open_library(int load)
{
    const char *names[] = {NULL, "libOpenCL.so.1", "libclspec-next.so" /* behind the drop-in */, "libOpenCL.so",
                           "/System/Library/Frameworks/OpenCL.framework/OpenCL"};
    size_t i;
    names[0] = clspec_locate(clspec_foreign_symbol(RTLD_DEFAULT, "clGetPlatformIDs")).file;
    for (i = 0; i < (load ? sizeof names / sizeof *names : 1); i++) {
        void *library = names[i] ? dlopen(names[i], RTLD_LAZY) : NULL;
        if (library && clspec_foreign_symbol(library, "clSetKernelArg"))
            return library;
    }
    return NULL;
}

/* Makes dlsym on the library give the intercept. This shows the dispatcher what the watch on a driver cannot:
   a library that is not an ICD loader, and extensions that are looked up before any program exists. */
static void clspec_redirect_export(void *library, const char *name, uintptr_t function, uintptr_t intercept)
{
#ifdef __GLIBC__
    enum { WANT_SYMBOL = 1, VALUE_WORD = 1 }; /* RTLD_DL_SYMENT; st_value in Elf32_Sym and Elf64_Sym alike */
    typedef int (*locator)(const void *, clspec_symbol_info *, void **, int);
    locator locate = (locator)(uintptr_t)dlsym(RTLD_DEFAULT, "dladdr1");
    clspec_symbol_info found;
    void *symbol = NULL;
    /* If an interposer stands between, it looks the name up itself and must not get the intercept. */
    if (function && function == (uintptr_t)dlsym(library, name) && locate &&
        locate((void *)function, &found, &symbol, WANT_SYMBOL) && symbol && !strcmp(found.symbol, name))
        clspec_patch((uintptr_t *)symbol + VALUE_WORD, ((uintptr_t *)symbol)[VALUE_WORD] + intercept - function);
#else
    (void)library, (void)name, (void)function, (void)intercept;
#endif
}

static uintptr_t clspec_next_symbol(void *library, const char *name)
{
    void *address = clspec_foreign_symbol(RTLD_NEXT, name);
    return (uintptr_t)(address ? address : clspec_foreign_symbol(library, name));
}

#define CLSPEC_BIND(result, name, slot, parameters, arguments, missing) \
    next.name = (clspec_##name##_call)clspec_next_symbol(library, "cl" #name);
#define CLSPEC_REDIRECT(result, name, slot, parameters, arguments, missing)     \
    clspec_redirect_export(library, "cl" #name, (uintptr_t)clspec_next()->name, \
                           (uintptr_t)clspec_own_dispatcher()->name);

void clspec_bind(int load)
{
    void *library = clspec_open_library(load);
    if (library) {
        clspec_functions next;
        CLSPEC_CALLED(CLSPEC_BIND)
        clspec_set_next(&next);
    }
    if (library && !clspec_is_disabled()) {
        CLSPEC_WATCHED(CLSPEC_REDIRECT)
        CLSPEC_REDIRECT(void *, GetExtensionFunctionAddress, , , , )
    }
    dlerror(); /* The application must not find an error of ours. */
}

void clspec_pin(void)
{
    const char *file = clspec_locate(clspec_own_dispatcher()).file;
    if (file)
        dlopen(file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    dlerror();
}

/* Symbols cannot tell which copy leads, since modules may hide them.
   gettext's table of directories can: it is one for the process, named by strings, and gone after exec. */
const clspec_dispatcher *clspec_choose_leader(void)
{
    typedef char *(*binder)(const char *, const char *);
    binder bind = (binder)(uintptr_t)dlsym(RTLD_DEFAULT, "bindtextdomain");
    const char *known = bind ? bind("clspec-" CLSPEC_VERSION, NULL) : NULL;
    char address[48];
    if (known && !strncmp(known, "/clspec/", 8))
        return (const clspec_dispatcher *)(uintptr_t)strtoul(known + 8, NULL, 16);
    snprintf(address, sizeof address, "/clspec/%lx", (unsigned long)(uintptr_t)clspec_own_dispatcher());
    if (bind)
        bind("clspec-" CLSPEC_VERSION, address);
    return clspec_own_dispatcher();
}

#endif
