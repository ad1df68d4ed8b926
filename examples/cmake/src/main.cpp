// Turns the spectra of three detectors into cumulative ones, one group per spectrum, and checks them.
// It knows nothing of clspec.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

#include "kernels.hpp"

namespace {

constexpr size_t spectra = 100;

// The first GPU, or else the first device of any kind.
cl::Device find_device()
{
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    for (const cl_device_type type : std::vector<cl_device_type>{CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL})
        for (const cl::Platform &platform : platforms) {
            cl_device_id device;
            if (clGetDeviceIDs(platform(), type, 1, &device, nullptr) == CL_SUCCESS)
                return cl::Device(device);
        }
    throw cl::Error(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
}

class Accumulator {
public:
    explicit Accumulator(const cl::Device &device)
        : context_(device), queue_(context_, device), program_(context_, kernel_source, true),
          kernel_(program_, "accumulate")
    {
    }

    void run(std::vector<cl_uint> &samples, size_t channels)
    {
        cl::Buffer buffer(queue_, samples.begin(), samples.end(), false);
        kernel_.setArg(0, buffer);
        kernel_.setArg(1, cl::Local(channels * sizeof(cl_uint)));
        queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange(samples.size()), cl::NDRange(channels));
        cl::copy(queue_, buffer, samples.begin(), samples.end());
    }

private:
    cl::Context context_;
    cl::CommandQueue queue_;
    cl::Program program_;
    cl::Kernel kernel_;
};

bool check(Accumulator &accumulator, size_t channels)
{
    std::vector<cl_uint> samples(spectra * channels), expected(samples.size());
    std::minstd_rand random;
    for (cl_uint &sample : samples)
        sample = static_cast<cl_uint>(random() % 1000);
    for (size_t start = 0; start < samples.size(); start += channels)
        std::partial_sum(samples.data() + start, samples.data() + start + channels, expected.data() + start);

    accumulator.run(samples, channels);
    std::cout << channels << " channels: " << (samples == expected ? "ok" : "wrong result") << '\n';
    return samples == expected;
}

} // namespace

int main()
{
    try {
        Accumulator accumulator(find_device());
        bool right = true;
        for (const size_t channels : {128, 517, 1024})
            right &= check(accumulator, channels);
        return right ? 0 : 1;
    } catch (const cl::Error &error) {
        std::cerr << "spectrum: " << error.what() << " failed with " << error.err() << '\n';
        return 1;
    }
}
