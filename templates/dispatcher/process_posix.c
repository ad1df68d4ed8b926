/* Finding the OpenCL library, and the process's other copies of clspec.c, on POSIX. */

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
} clspec_origin; /* Dl_info, which strict C99 does not declare */

static clspec_origin clspec_locate(const void *address)
{
    typedef int (*locator)(const void *, clspec_origin *);
    locator locate = (locator)(uintptr_t)dlsym(RTLD_DEFAULT, "dladdr");
    clspec_origin found = {NULL, NULL, NULL, NULL};
    if (!address || !locate || !locate(address, &found))
        memset(&found, 0, sizeof found);
    return found;
}

/* A symbol, unless it is an entry point of some clspec.c: that would lead back here. */
static void *clspec_foreign_symbol(void *library, const char *name)
{
    void *address = dlsym(library, name), *base = clspec_locate(address).base;
    return base != clspec_locate(&clspec_own).base && base != clspec_locate(dlsym(library, "clspec_sizes")).base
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

/* Makes dlsym on the library give the gate. This shows the dispatcher what the watch on a driver cannot:
   a library that is not an ICD loader, and extensions that are looked up before any program exists. */
static void clspec_claim_export(void *library, const char *name, uintptr_t function, uintptr_t gate)
{
#ifdef __GLIBC__
    enum { WANT_SYMBOL = 1, VALUE_WORD = 1 }; /* RTLD_DL_SYMENT; st_value in Elf32_Sym and Elf64_Sym alike */
    typedef int (*locator)(const void *, clspec_origin *, void **, int);
    locator locate = (locator)(uintptr_t)dlsym(RTLD_DEFAULT, "dladdr1");
    clspec_origin found;
    void *symbol = NULL;
    /* If an interposer stands between, it looks the name up itself and must not get the gate. */
    if (function && function == (uintptr_t)dlsym(library, name) && locate &&
        locate((void *)function, &found, &symbol, WANT_SYMBOL) && symbol && !strcmp(found.symbol, name))
        clspec_patch((uintptr_t *)symbol + VALUE_WORD, ((uintptr_t *)symbol)[VALUE_WORD] + gate - function);
#else
    (void)library, (void)name, (void)function, (void)gate;
#endif
}

static uintptr_t clspec_next_symbol(void *library, const char *name)
{
    void *address = clspec_foreign_symbol(RTLD_NEXT, name);
    return (uintptr_t)(address ? address : clspec_foreign_symbol(library, name));
}

#define CLSPEC_BIND(result, name, slot, parameters, arguments, lacking)                                    \
    clspec_next.name = (clspec_##name##_call)clspec_next_symbol(library, "cl" #name);
#define CLSPEC_CLAIM(result, name, slot, parameters, arguments, lacking)                                   \
    clspec_claim_export(library, "cl" #name, (uintptr_t)clspec_next.name, (uintptr_t)clspec_gate_##name);

static void clspec_bind(int load)
{
    void *library = clspec_open_library(load);
    if (library) {
        CLSPEC_CALLED(CLSPEC_BIND)
    }
    if (library && !clspec_is_disabled()) {
        CLSPEC_WATCHED(CLSPEC_CLAIM)
        CLSPEC_CLAIM(void *, GetExtensionFunctionAddress, , , , )
    }
    dlerror(); /* The application must not find an error of ours. */
}

/* Drivers and other members keep pointers into this module, so it must outlive dlclose. */
static void clspec_pin(void)
{
    const char *file = clspec_locate(&clspec_own).file;
    if (file)
        dlopen(file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    dlerror();
}

/* Returns the leader, which is this copy if there was none. Symbols cannot tell, since modules may hide them.
   gettext's table of directories can: it is one for the process, named by strings, and gone after exec. */
static const clspec_dispatcher *clspec_elect(void)
{
    typedef char *(*binder)(const char *, const char *);
    binder bind = (binder)(uintptr_t)dlsym(RTLD_DEFAULT, "bindtextdomain");
    const char *known = bind ? bind("clspec-" CLSPEC_VERSION, NULL) : NULL;
    char address[48];
    if (known && !strncmp(known, "/clspec/", 8))
        return (const clspec_dispatcher *)(uintptr_t)strtoul(known + 8, NULL, 16);
    snprintf(address, sizeof address, "/clspec/%lx", (unsigned long)(uintptr_t)&clspec_own);
    if (bind)
        bind("clspec-" CLSPEC_VERSION, address);
    return &clspec_own;
}

/* Weak, so that one link may hold several tables. Protected, so that a shared library's own calls come here
   even when the OpenCL library was loaded before it. */
#ifdef __ELF__
#define CLSPEC_ENTRY __attribute__((weak, visibility("protected")))
#else
#define CLSPEC_ENTRY __attribute__((weak, visibility("default")))
#endif
#define CLSPEC_EXPORT __attribute__((visibility("default")))
#define CLSPEC_UNDECORATED
