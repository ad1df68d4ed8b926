/* The modules of a Windows process, read from their PE headers in memory. These functions load no library, so they may
   run under the loader's lock. */

#pragma once

#include "base/system.h"

#ifdef _WIN32

typedef void (*clspec_module_visitor)(HMODULE module, void *state);

/* Each module is held while it is visited. */
CLSPEC_INTERNAL void clspec_each_module(clspec_module_visitor visit, void *state);

/* Visits each module that is loaded from now on, before any of its code runs. */
CLSPEC_INTERNAL void clspec_each_later_module(clspec_module_visitor visit);

/* The module at this address. It stays loaded from now on. */
CLSPEC_INTERNAL HMODULE clspec_pin_module(const volatile void *address);

/* Returns the file's name within `path`, or NULL. */
CLSPEC_INTERNAL wchar_t *clspec_module_path(HMODULE module, wchar_t path[CLSPEC_PATH_LENGTH]);

/* The start of a section and its size, or NULL. */
CLSPEC_INTERNAL const void *clspec_section(HMODULE module, const char *name, size_t *size);

/* `offset` is the export's entry in the module's table. Returning nonzero ends the walk. */
typedef int (*clspec_export_visitor)(HMODULE module, const char *name, DWORD *offset, void *state);

CLSPEC_INTERNAL void clspec_each_export(HMODULE module, clspec_export_visitor visit, void *state);

/* Like GetProcAddress, which may start a module that is still being loaded. */
CLSPEC_INTERNAL uintptr_t clspec_export(HMODULE module, const char *name);

/* `name` is empty for an import by number. */
typedef void (*clspec_import_visitor)(const char *library, const char *name, uintptr_t *slot);

/* Delay-loaded imports are visited too. */
CLSPEC_INTERNAL void clspec_each_import(HMODULE module, clspec_import_visitor visit);

/* Any function, as a type that casts to another without a warning. */
typedef void (*clspec_function)(void);

CLSPEC_INTERNAL clspec_function clspec_system_function(const wchar_t *library, const char *name);

#endif
