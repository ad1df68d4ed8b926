/* The dispatcher as a layer of the OpenCL loader, named in OPENCL_LAYERS. */

#include "base/atomic.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "hook/entry.h"
#include "hook/intercept.h"
#include "hook/process.h"
#include "source/table.h"

#if defined(CLSPEC_LAYER) || (defined(CLSPEC_DROP_IN) && defined(_WIN32))

#define CLSPEC_LAYER_API_VERSION 0x4240
#define CLSPEC_LAYER_NAME 0x4241
#define CLSPEC_LAYER_SLOTS 512
#define CLSPEC_LAYER_LEAST_SLOTS 66 /* those of OpenCL 1.0 */
#define CLSPEC_INVALID_PROPERTY (-64)

#define CLSPEC_PUT_INTERCEPT(result, name, slot, parameters, arguments, missing) \
    if ((slot) < length)                                                         \
        table[slot] = (uintptr_t)leader->name;

static clspec_atomic clspec_loaders; /* A process may have several, and each starts the layer. */

static cl_int clspec_start_layer(cl_uint length, const void *below, cl_uint *length_ret, const void **table_ret)
{
    static uintptr_t tables[4][CLSPEC_LAYER_SLOTS];
    const clspec_dispatcher *leader = clspec_leader();
    uintptr_t *table, count;
    if (length < CLSPEC_LAYER_LEAST_SLOTS || !below || !length_ret || !table_ret ||
        (count = clspec_add(&clspec_loaders, 1)) > sizeof tables / sizeof *tables)
        return CL_INVALID_VALUE;
    table = tables[count - 1];
    length = length < CLSPEC_LAYER_SLOTS ? length : CLSPEC_LAYER_SLOTS;
    memcpy(table, below, length * sizeof *table);
    leader->become_layer(table, length);
    CLSPEC_SERVED(CLSPEC_PUT_INTERCEPT)
    *length_ret = length;
    *table_ret = table;
    return CL_SUCCESS;
}

#ifdef __cplusplus
extern "C" {
#endif

CLSPEC_EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_uint what, size_t size, void *value, size_t *size_ret)
{
    CLSPEC_UNDECORATED
    static const cl_uint version = 100;
    if (what == CLSPEC_LAYER_NAME)
        return clspec_answer_text("clspec " CLSPEC_VERSION, size, value, size_ret);
    return what == CLSPEC_LAYER_API_VERSION ? clspec_answer(&version, sizeof version, size, value, size_ret)
                                            : CL_INVALID_VALUE;
}

CLSPEC_EXPORT cl_int CL_API_CALL clInitLayer(cl_uint length, const void *below, cl_uint *length_ret,
                                             const void **table_ret)
{
    CLSPEC_UNDECORATED
    return clspec_start_layer(length, below, length_ret, table_ret);
}

/* Newer loaders drop a layer that lacks this. */
CLSPEC_EXPORT cl_int CL_API_CALL clInitLayerWithProperties(cl_uint length, const void *below, cl_uint *length_ret,
                                                           const void **table_ret, const uint64_t *properties)
{
    CLSPEC_UNDECORATED
    return properties && *properties ? CLSPEC_INVALID_PROPERTY
                                     : clspec_start_layer(length, below, length_ret, table_ret);
}

/* The rest is for clspec.enable(). */

CLSPEC_EXPORT int clspec_layer_started(void)
{
    CLSPEC_UNDECORATED
#ifdef _WIN32
    return clspec_leader()->has_started();
#else
    return clspec_load(&clspec_loaders) != 0;
#endif
}

CLSPEC_EXPORT int clspec_layer_describe(cl_program origin, const char *options, unsigned char key[32])
{
    CLSPEC_UNDECORATED
    return clspec_leader()->describe(origin, options, key);
}

CLSPEC_EXPORT void clspec_layer_adopt(cl_program program, cl_program origin)
{
    CLSPEC_UNDECORATED
    clspec_leader()->adopt(program, origin);
}

#ifdef __cplusplus
}
#endif

#endif
