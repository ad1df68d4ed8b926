/* The acceleration of every body by all others. A body is a position and a mass. */
__kernel void nbody(__global const float4 *bodies, __global float4 *accelerations, int count,
                    __local float4 *tile)
{
    const float4 own = bodies[get_global_id(0)];
    float3 sum = 0.0f;
    for (int base = 0; base < count; base += get_local_size(0)) {
        tile[get_local_id(0)] = bodies[base + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < get_local_size(0); j++) {
            const float3 delta = tile[j].xyz - own.xyz;
            const float inverse = rsqrt(dot(delta, delta) + 0.01f);
            sum += delta * (tile[j].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[get_global_id(0)] = (float4)(sum, 0.0f);
}
