// The hosts' C++ wrapper around one kernel.
#pragma once

#include <stdexcept>
#include <string>

#include "compute.h"

namespace engine {

class Stage {
public:
    Stage(const compute &gpu, cl_program program, const std::string &name)
        : gpu_(gpu), kernel_(clCreateKernel(program, name.c_str(), nullptr)) {}
    Stage(const Stage &) = delete;
    ~Stage() { clReleaseKernel(kernel_); }

    template <typename T> void set(cl_uint index, const T &value)
    {
        check(clSetKernelArg(kernel_, index, sizeof(T), &value));
    }

    void run(size_t count, size_t group = 64) { check(compute_run_1d(&gpu_, kernel_, count, group)); }

    void run2d(size_t width, size_t height, size_t edge)
    {
        const size_t global[] = {ROUND_UP(width, edge), ROUND_UP(height, edge)};
        const size_t local[] = {edge, edge};
        enqueue(2, global, local);
    }

    void enqueue(cl_uint dimensions, const size_t *global, const size_t *local)
    {
        check(clEnqueueNDRangeKernel(gpu_.queue, kernel_, dimensions, nullptr, global, local, 0, nullptr,
                                     nullptr));
    }

private:
    static void check(cl_int status)
    {
        if (status != CL_SUCCESS)
            throw std::runtime_error("OpenCL error " + std::to_string(status));
    }

    const compute &gpu_;
    cl_kernel kernel_;
};

} // namespace engine
