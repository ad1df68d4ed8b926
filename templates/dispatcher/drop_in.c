/* The rest of OpenCL.dll's exports, for a build that stands beside an executable under that name.

   Each is passed on as a row of words: as many as it takes on 32-bit Windows, where a 64-bit argument is two.
   On 64-bit Windows the caller owns the stack, so a word too many does no harm. */

#define CLSPEC_RETURNING_STATUS(X)                                                                         \
    X(CreateSubDevices, 5) X(EnqueueAcquireGLObjects, 6) X(EnqueueBarrier, 1)                              \
    X(EnqueueBarrierWithWaitList, 4) X(EnqueueCopyBuffer, 9) X(EnqueueCopyBufferRect, 13)                  \
    X(EnqueueCopyBufferToImage, 9) X(EnqueueCopyImage, 9) X(EnqueueCopyImageToBuffer, 9)                   \
    X(EnqueueFillBuffer, 9) X(EnqueueFillImage, 8) X(EnqueueMarker, 2) X(EnqueueMarkerWithWaitList, 4)     \
    X(EnqueueMigrateMemObjects, 8) X(EnqueueNativeKernel, 10) X(EnqueueReadBuffer, 9)                      \
    X(EnqueueReadBufferRect, 14) X(EnqueueReadImage, 11) X(EnqueueReleaseGLObjects, 6)                     \
    X(EnqueueSVMFree, 8) X(EnqueueSVMMap, 9) X(EnqueueSVMMemFill, 8) X(EnqueueSVMMemcpy, 8)                \
    X(EnqueueSVMMigrateMem, 9) X(EnqueueSVMUnmap, 5) X(EnqueueUnmapMemObject, 6)                           \
    X(EnqueueWaitForEvents, 3) X(EnqueueWriteBuffer, 9) X(EnqueueWriteBufferRect, 14)                      \
    X(EnqueueWriteImage, 11) X(Finish, 1) X(Flush, 1) X(GetCommandQueueInfo, 5) X(GetContextInfo, 5)       \
    X(GetDeviceAndHostTimer, 3) X(GetDeviceIDs, 6) X(GetDeviceInfo, 5) X(GetEventInfo, 5)                  \
    X(GetEventProfilingInfo, 5) X(GetGLObjectInfo, 3) X(GetGLTextureInfo, 5) X(GetHostTimer, 2)            \
    X(GetImageInfo, 5) X(GetKernelArgInfo, 6) X(GetKernelInfo, 5) X(GetKernelSubGroupInfo, 8)              \
    X(GetMemObjectInfo, 5) X(GetPipeInfo, 5) X(GetPlatformIDs, 3) X(GetPlatformInfo, 5)                    \
    X(GetSamplerInfo, 5) X(GetSupportedGLTextureFormatsINTEL, 7) X(GetSupportedImageFormats, 7)            \
    X(ReleaseCommandQueue, 1) X(ReleaseContext, 1) X(ReleaseDevice, 1) X(ReleaseEvent, 1)                  \
    X(ReleaseMemObject, 1) X(ReleaseSampler, 1) X(RetainCommandQueue, 1) X(RetainContext, 1)               \
    X(RetainDevice, 1) X(RetainEvent, 1) X(RetainMemObject, 1) X(RetainSampler, 1) X(SVMFree, 2)           \
    X(SetCommandQueueProperty, 5) X(SetContextDestructorCallback, 3) X(SetDefaultDeviceCommandQueue, 3)    \
    X(SetEventCallback, 4) X(SetMemObjectDestructorCallback, 3) X(SetProgramReleaseCallback, 3)            \
    X(SetProgramSpecializationConstant, 4) X(SetUserEventStatus, 2) X(UnloadPlatformCompiler, 1)           \
    X(WaitForEvents, 2)

#define CLSPEC_RETURNING_POINTER(X)                                                                        \
    X(CreateBuffer, 6) X(CreateBufferWithProperties, 7) X(CreateCommandQueue, 5)                           \
    X(CreateCommandQueueWithProperties, 4) X(CreateContext, 6) X(CreateContextFromType, 6)                 \
    X(CreateFromGLBuffer, 5) X(CreateFromGLRenderbuffer, 5) X(CreateFromGLTexture, 7)                      \
    X(CreateFromGLTexture2D, 7) X(CreateFromGLTexture3D, 7) X(CreateImage, 7) X(CreateImage2D, 9)          \
    X(CreateImage3D, 11) X(CreateImageWithProperties, 8) X(CreatePipe, 7)                                  \
    X(CreateProgramWithBuiltInKernels, 5) X(CreateProgramWithIL, 4) X(CreateSampler, 5)                    \
    X(CreateSamplerWithProperties, 3) X(CreateSubBuffer, 6) X(CreateUserEvent, 2)                          \
    X(EnqueueMapBuffer, 11) X(EnqueueMapImage, 13) X(SVMAlloc, 5)

#define CLSPEC_WORDS_1(T) T w1
#define CLSPEC_WORDS_2(T) CLSPEC_WORDS_1(T), T w2
#define CLSPEC_WORDS_3(T) CLSPEC_WORDS_2(T), T w3
#define CLSPEC_WORDS_4(T) CLSPEC_WORDS_3(T), T w4
#define CLSPEC_WORDS_5(T) CLSPEC_WORDS_4(T), T w5
#define CLSPEC_WORDS_6(T) CLSPEC_WORDS_5(T), T w6
#define CLSPEC_WORDS_7(T) CLSPEC_WORDS_6(T), T w7
#define CLSPEC_WORDS_8(T) CLSPEC_WORDS_7(T), T w8
#define CLSPEC_WORDS_9(T) CLSPEC_WORDS_8(T), T w9
#define CLSPEC_WORDS_10(T) CLSPEC_WORDS_9(T), T w10
#define CLSPEC_WORDS_11(T) CLSPEC_WORDS_10(T), T w11
#define CLSPEC_WORDS_12(T) CLSPEC_WORDS_11(T), T w12
#define CLSPEC_WORDS_13(T) CLSPEC_WORDS_12(T), T w13
#define CLSPEC_WORDS_14(T) CLSPEC_WORDS_13(T), T w14
#define CLSPEC_PARAMETERS(count) CLSPEC_WORDS_##count(intptr_t)
#define CLSPEC_ARGUMENTS(count) CLSPEC_WORDS_##count(+)

static uintptr_t clspec_real_function(clspec_atomic *known, const char *name)
{
    HMODULE library;
    if (!clspec_load(known) && (library = clspec_open_library(1)) != NULL)
        clspec_store(known, GetProcAddress(library, name));
    return clspec_load(known);
}

#define CLSPEC_PASS_ON(name, parameters, arguments, lacking)                                               \
    CLSPEC_EXPORT intptr_t CL_API_CALL cl##name parameters                                                 \
    {                                                                                                      \
        CLSPEC_UNDECORATED                                                                                 \
        static clspec_atomic known;                                                                        \
        uintptr_t function = clspec_real_function(&known, "cl" #name);                                     \
        return function ? ((intptr_t(CL_API_CALL *) parameters)function)arguments : lacking;               \
    }
#define CLSPEC_PASS_STATUS(name, count)                                                                    \
    CLSPEC_PASS_ON(name, (CLSPEC_PARAMETERS(count)), (CLSPEC_ARGUMENTS(count)), CL_INVALID_OPERATION)
#define CLSPEC_PASS_POINTER(name, count) CLSPEC_PASS_ON(name, (CLSPEC_PARAMETERS(count)), (CLSPEC_ARGUMENTS(count)), 0)

#ifdef __cplusplus
extern "C" {
#endif

CLSPEC_RETURNING_STATUS(CLSPEC_PASS_STATUS)
CLSPEC_RETURNING_POINTER(CLSPEC_PASS_POINTER)
CLSPEC_PASS_ON(UnloadCompiler, (void), (), CL_INVALID_OPERATION)

#ifdef __cplusplus
}
#endif
