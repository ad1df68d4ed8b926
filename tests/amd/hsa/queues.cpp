// Queues of AQL packets, each with a thread that processes them in order.
#include "gfx10/dispatch.h"
#include "hsa/common.h"
#include "hsa/loader.h"
#include "hsa/signals.h"
#include "switches.h"

#include <atomic>
#include <thread>
#include <vector>

namespace
{

// Every kind of packet has its header and its completion signal in the same places.
union alignas(64) Packet {
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
};

struct Queue : hsa_queue_t {
    std::vector<Packet> packets;
    std::atomic<uint64_t> read_index{0}, write_index{0};
    std::atomic<bool> is_closing{false};
    std::thread processor;
};

Queue &queue_of(const hsa_queue_t *queue)
{
    return *static_cast<Queue *>(const_cast<hsa_queue_t *>(queue));
}

int type_of(const Packet &packet)
{
    return __atomic_load_n(&packet.dispatch.header, __ATOMIC_ACQUIRE) & 0xff;
}

void dispatch(const hsa_kernel_dispatch_packet_t &packet)
{
    const std::string name = kernel_name(packet.kernel_object);
    if (name.empty())
        stop("a dispatch names code that is not loaded");
    const bool is_runtimes_own = name.rfind("__amd", 0) == 0; // Its copies and fills are kernels too.
    if (!is_runtimes_own && is_on("FAKEHSA_TRACE", false))
        (void)std::fprintf(stderr, "AQL %s wg=%dx%dx%d grid=%ux%ux%u lds=%u scratch=%u\n", name.c_str(),
                           packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z,
                           packet.grid_size_x, packet.grid_size_y, packet.grid_size_z, packet.group_segment_size,
                           packet.private_segment_size);
    if (is_runtimes_own || is_on("FAKEHSA_EXEC", true))
        gfx10::run_dispatch(packet);
}

void process(Queue &queue)
{
    for (;;) {
        Packet &packet = queue.packets[queue.read_index % queue.size];
        wait_until(queue.doorbell_signal, [&](hsa_signal_value_t last_rung) {
            return queue.is_closing ||
                   (last_rung >= static_cast<int64_t>(queue.read_index) && type_of(packet) != HSA_PACKET_TYPE_INVALID);
        });
        if (queue.is_closing)
            return;
        const uint64_t start = nanoseconds();
        if (type_of(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH)
            dispatch(packet.dispatch);
        else if (type_of(packet) == HSA_PACKET_TYPE_BARRIER_AND)
            wait_for_zero(packet.barrier.dep_signal, std::size(packet.barrier.dep_signal));
        else
            stop("packets of type " + std::to_string(type_of(packet)) + " are not implemented");
        const hsa_signal_t completion = packet.dispatch.completion_signal;
        packet.dispatch.header = HSA_PACKET_TYPE_INVALID;
        queue.read_index++;
        complete(completion, start);
    }
}

} // namespace

hsa_status_t hsa_queue_create(hsa_agent_t /*agent*/, uint32_t size, hsa_queue_type32_t /*type*/,
                              void (* /*on_error*/)(hsa_status_t, hsa_queue_t *, void *), void * /*data*/,
                              uint32_t /*private_segment_size*/, uint32_t /*group_segment_size*/, hsa_queue_t **queue)
{
    auto *made = new Queue();
    Packet empty{};
    empty.dispatch.header = HSA_PACKET_TYPE_INVALID;
    made->packets.assign(size, empty);
    made->size = size;
    made->base_address = made->packets.data();
    hsa_signal_create(-1, 0, nullptr, &made->doorbell_signal);
    made->processor = std::thread(process, std::ref(*made));
    *queue = made;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *queue)
{
    queue_of(queue).is_closing = true;
    hsa_signal_add_relaxed(queue->doorbell_signal, 0); // Wakes its thread.
    queue_of(queue).processor.join();
    delete &queue_of(queue);
    return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t value)
{
    return queue_of(queue).write_index.fetch_add(value);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t *queue)
{
    return queue_of(queue).write_index;
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t *queue)
{
    return queue_of(queue).read_index;
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t *queue)
{
    return queue_of(queue).read_index;
}
