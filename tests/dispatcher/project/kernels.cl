/* Each item adds its place, the salt and one fact to its element, so an item that ran twice or never shows. */
#ifndef BIAS
#define BIAS 0
#endif
#define INDEX(d) (get_global_id(d) - get_global_offset(d))
#define PLACE ((INDEX(2) * get_global_size(1) + INDEX(1)) * get_global_size(0) + INDEX(0))

typedef struct {
    uint words[16];
} Wide;

kernel void group(global uint *out, uint salt)
{
    out[PLACE] += PLACE + salt + BIAS + get_local_size(0) * get_local_size(1) * get_local_size(2);
}

kernel void range(global uint *out, uint salt)
{
    out[PLACE] += PLACE + salt + BIAS + get_global_size(0) * get_global_size(1) + get_global_offset(0);
}

kernel void mixed(global uint *out, uint salt, local uint *scratch, global const uint *optional, Wide wide)
{
    scratch[get_local_id(0)] = wide.words[15] + (optional ? optional[0] : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[PLACE] += PLACE + salt + scratch[get_local_size(0) - 1 - get_local_id(0)] + get_local_size(0);
}

kernel __attribute__((reqd_work_group_size(64, 1, 1))) void pinned(global uint *out, uint salt)
{
    out[PLACE] += PLACE + salt + 64;
}

kernel void skipped(global uint *out, uint salt)
{
    out[PLACE] += PLACE + salt + get_local_size(0);
}

kernel void count(global uint *out, uint salt)
{
    out[get_global_id(0)] += salt + get_local_size(0);
}
