/* Every export of OpenCL.dll, as X(result, name, count of parameters, their bytes on 32-bit Windows, their types).
 *
 * The types are those of the calling convention, so that link-time optimization finds them equal to the application's:
 * p a pointer or handle, f a callback, i and u 32 bits with and without a sign, q 64 bits, z size_t. A HANDLE comes
 * with a status in the last parameter.
 */

#pragma once

/* clang-format off */
#define CLSPEC_EXPORTS(X) \
    X(STATUS, BuildProgram, 6, 24, (p, u, p, p, f, p)) \
    X(HANDLE, CloneKernel, 2, 8, (p, p)) \
    X(STATUS, CompileProgram, 9, 36, (p, u, p, p, u, p, p, f, p)) \
    X(HANDLE, CreateBuffer, 5, 24, (p, q, z, p, p)) \
    X(HANDLE, CreateBufferWithProperties, 6, 28, (p, p, q, z, p, p)) \
    X(HANDLE, CreateCommandQueue, 4, 20, (p, p, q, p)) \
    X(HANDLE, CreateCommandQueueWithProperties, 4, 16, (p, p, p, p)) \
    X(HANDLE, CreateContext, 6, 24, (p, u, p, f, p, p)) \
    X(HANDLE, CreateContextFromType, 5, 24, (p, q, f, p, p)) \
    X(HANDLE, CreateFromGLBuffer, 4, 20, (p, q, u, p)) \
    X(HANDLE, CreateFromGLRenderbuffer, 4, 20, (p, q, u, p)) \
    X(HANDLE, CreateFromGLTexture, 6, 28, (p, q, u, i, u, p)) \
    X(HANDLE, CreateFromGLTexture2D, 6, 28, (p, q, u, i, u, p)) \
    X(HANDLE, CreateFromGLTexture3D, 6, 28, (p, q, u, i, u, p)) \
    X(HANDLE, CreateImage, 6, 28, (p, q, p, p, p, p)) \
    X(HANDLE, CreateImage2D, 8, 36, (p, q, p, z, z, z, p, p)) \
    X(HANDLE, CreateImage3D, 10, 44, (p, q, p, z, z, z, z, z, p, p)) \
    X(HANDLE, CreateImageWithProperties, 7, 32, (p, p, q, p, p, p, p)) \
    X(HANDLE, CreateKernel, 3, 12, (p, p, p)) \
    X(STATUS, CreateKernelsInProgram, 4, 16, (p, u, p, p)) \
    X(HANDLE, CreatePipe, 6, 28, (p, q, u, u, p, p)) \
    X(HANDLE, CreateProgramWithBinary, 7, 28, (p, u, p, p, p, p, p)) \
    X(HANDLE, CreateProgramWithBuiltInKernels, 5, 20, (p, u, p, p, p)) \
    X(HANDLE, CreateProgramWithIL, 4, 16, (p, p, z, p)) \
    X(HANDLE, CreateProgramWithSource, 5, 20, (p, u, p, p, p)) \
    X(HANDLE, CreateSampler, 5, 20, (p, u, u, u, p)) \
    X(HANDLE, CreateSamplerWithProperties, 3, 12, (p, p, p)) \
    X(HANDLE, CreateSubBuffer, 5, 24, (p, q, u, p, p)) \
    X(STATUS, CreateSubDevices, 5, 20, (p, p, u, p, p)) \
    X(HANDLE, CreateUserEvent, 2, 8, (p, p)) \
    X(STATUS, EnqueueAcquireGLObjects, 6, 24, (p, u, p, u, p, p)) \
    X(STATUS, EnqueueBarrier, 1, 4, (p)) \
    X(STATUS, EnqueueBarrierWithWaitList, 4, 16, (p, u, p, p)) \
    X(STATUS, EnqueueCopyBuffer, 9, 36, (p, p, p, z, z, z, u, p, p)) \
    X(STATUS, EnqueueCopyBufferRect, 13, 52, (p, p, p, p, p, p, z, z, z, z, u, p, p)) \
    X(STATUS, EnqueueCopyBufferToImage, 9, 36, (p, p, p, z, p, p, u, p, p)) \
    X(STATUS, EnqueueCopyImage, 9, 36, (p, p, p, p, p, p, u, p, p)) \
    X(STATUS, EnqueueCopyImageToBuffer, 9, 36, (p, p, p, p, p, z, u, p, p)) \
    X(STATUS, EnqueueFillBuffer, 9, 36, (p, p, p, z, z, z, u, p, p)) \
    X(STATUS, EnqueueFillImage, 8, 32, (p, p, p, p, p, u, p, p)) \
    X(HANDLE, EnqueueMapBuffer, 10, 44, (p, p, u, q, z, z, u, p, p, p)) \
    X(HANDLE, EnqueueMapImage, 12, 52, (p, p, u, q, p, p, p, p, u, p, p, p)) \
    X(STATUS, EnqueueMarker, 2, 8, (p, p)) \
    X(STATUS, EnqueueMarkerWithWaitList, 4, 16, (p, u, p, p)) \
    X(STATUS, EnqueueMigrateMemObjects, 7, 32, (p, u, p, q, u, p, p)) \
    X(STATUS, EnqueueNDRangeKernel, 9, 36, (p, p, u, p, p, p, u, p, p)) \
    X(STATUS, EnqueueNativeKernel, 10, 40, (p, f, p, z, u, p, p, u, p, p)) \
    X(STATUS, EnqueueReadBuffer, 9, 36, (p, p, u, z, z, p, u, p, p)) \
    X(STATUS, EnqueueReadBufferRect, 14, 56, (p, p, u, p, p, p, z, z, z, z, p, u, p, p)) \
    X(STATUS, EnqueueReadImage, 11, 44, (p, p, u, p, p, z, z, p, u, p, p)) \
    X(STATUS, EnqueueReleaseGLObjects, 6, 24, (p, u, p, u, p, p)) \
    X(STATUS, EnqueueSVMFree, 8, 32, (p, u, p, f, p, u, p, p)) \
    X(STATUS, EnqueueSVMMap, 8, 36, (p, u, q, p, z, u, p, p)) \
    X(STATUS, EnqueueSVMMemFill, 8, 32, (p, p, p, z, z, u, p, p)) \
    X(STATUS, EnqueueSVMMemcpy, 8, 32, (p, u, p, p, z, u, p, p)) \
    X(STATUS, EnqueueSVMMigrateMem, 8, 36, (p, u, p, p, q, u, p, p)) \
    X(STATUS, EnqueueSVMUnmap, 5, 20, (p, p, u, p, p)) \
    X(STATUS, EnqueueTask, 5, 20, (p, p, u, p, p)) \
    X(STATUS, EnqueueUnmapMemObject, 6, 24, (p, p, p, u, p, p)) \
    X(STATUS, EnqueueWaitForEvents, 3, 12, (p, u, p)) \
    X(STATUS, EnqueueWriteBuffer, 9, 36, (p, p, u, z, z, p, u, p, p)) \
    X(STATUS, EnqueueWriteBufferRect, 14, 56, (p, p, u, p, p, p, z, z, z, z, p, u, p, p)) \
    X(STATUS, EnqueueWriteImage, 11, 44, (p, p, u, p, p, z, z, p, u, p, p)) \
    X(STATUS, Finish, 1, 4, (p)) \
    X(STATUS, Flush, 1, 4, (p)) \
    X(STATUS, GetCommandQueueInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetContextInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetDeviceAndHostTimer, 3, 12, (p, p, p)) \
    X(STATUS, GetDeviceIDs, 5, 24, (p, q, u, p, p)) \
    X(STATUS, GetDeviceInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetEventInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetEventProfilingInfo, 5, 20, (p, u, z, p, p)) \
    X(POINTER, GetExtensionFunctionAddress, 1, 4, (p)) \
    X(POINTER, GetExtensionFunctionAddressForPlatform, 2, 8, (p, p)) \
    X(STATUS, GetGLObjectInfo, 3, 12, (p, p, p)) \
    X(STATUS, GetGLTextureInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetHostTimer, 2, 8, (p, p)) \
    X(STATUS, GetImageInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetKernelArgInfo, 6, 24, (p, u, u, z, p, p)) \
    X(STATUS, GetKernelInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetKernelSubGroupInfo, 8, 32, (p, p, u, z, p, z, p, p)) \
    X(STATUS, GetKernelSuggestedLocalWorkSize, 6, 24, (p, p, u, p, p, p)) \
    X(STATUS, GetKernelWorkGroupInfo, 6, 24, (p, p, u, z, p, p)) \
    X(STATUS, GetMemObjectInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetPipeInfo, 5, 20, (p, u, z, p, p)) \
    X(PLATFORMS, GetPlatformIDs, 3, 12, (u, p, p)) \
    X(STATUS, GetPlatformInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetProgramBuildInfo, 6, 24, (p, p, u, z, p, p)) \
    X(STATUS, GetProgramInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetSamplerInfo, 5, 20, (p, u, z, p, p)) \
    X(STATUS, GetSupportedImageFormats, 6, 28, (p, q, u, u, p, p)) \
    X(HANDLE, LinkProgram, 9, 36, (p, u, p, p, u, p, f, p, p)) \
    X(STATUS, ReleaseCommandQueue, 1, 4, (p)) \
    X(STATUS, ReleaseContext, 1, 4, (p)) \
    X(STATUS, ReleaseDevice, 1, 4, (p)) \
    X(STATUS, ReleaseEvent, 1, 4, (p)) \
    X(STATUS, ReleaseKernel, 1, 4, (p)) \
    X(STATUS, ReleaseMemObject, 1, 4, (p)) \
    X(STATUS, ReleaseProgram, 1, 4, (p)) \
    X(STATUS, ReleaseSampler, 1, 4, (p)) \
    X(STATUS, RetainCommandQueue, 1, 4, (p)) \
    X(STATUS, RetainContext, 1, 4, (p)) \
    X(STATUS, RetainDevice, 1, 4, (p)) \
    X(STATUS, RetainEvent, 1, 4, (p)) \
    X(STATUS, RetainKernel, 1, 4, (p)) \
    X(STATUS, RetainMemObject, 1, 4, (p)) \
    X(STATUS, RetainProgram, 1, 4, (p)) \
    X(STATUS, RetainSampler, 1, 4, (p)) \
    X(POINTER, SVMAlloc, 4, 20, (p, q, z, u)) \
    X(NOTHING, SVMFree, 2, 8, (p, p)) \
    X(STATUS, SetCommandQueueProperty, 4, 20, (p, q, u, p)) \
    X(STATUS, SetContextDestructorCallback, 3, 12, (p, f, p)) \
    X(STATUS, SetDefaultDeviceCommandQueue, 3, 12, (p, p, p)) \
    X(STATUS, SetEventCallback, 4, 16, (p, i, f, p)) \
    X(STATUS, SetKernelArg, 4, 16, (p, u, z, p)) \
    X(STATUS, SetKernelArgSVMPointer, 3, 12, (p, u, p)) \
    X(STATUS, SetKernelExecInfo, 4, 16, (p, u, z, p)) \
    X(STATUS, SetMemObjectDestructorCallback, 3, 12, (p, f, p)) \
    X(STATUS, SetProgramReleaseCallback, 3, 12, (p, f, p)) \
    X(STATUS, SetProgramSpecializationConstant, 4, 16, (p, u, z, p)) \
    X(STATUS, SetUserEventStatus, 2, 8, (p, i)) \
    X(STATUS, UnloadCompiler, 0, 0, ()) \
    X(STATUS, UnloadPlatformCompiler, 1, 4, (p)) \
    X(STATUS, WaitForEvents, 2, 8, (u, p))
/* clang-format on */
