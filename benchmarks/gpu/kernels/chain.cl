#define CELLS 150

/* Each item diffuses heat around its own ring of cells, which it keeps in registers. */
__kernel void chain(__global const float *seeds, __global float *output, int steps)
{
    const float seed = seeds[get_global_id(0)];
    float cells[CELLS];
#pragma unroll
    for (int i = 0; i < CELLS; i++)
        cells[i] = seed * (i % 7) + i;
    for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int i = 0; i < CELLS; i++)
            cells[i] = 0.75f * cells[i] + 0.25f * cells[(i + 1) % CELLS];
    }
    float energy = 0.0f;
#pragma unroll
    for (int i = 0; i < CELLS; i++)
        energy += cells[i] * cells[i];
    output[get_global_id(0)] = energy;
}
