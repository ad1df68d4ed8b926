kernel void scale(global int *o) { o[get_global_id(0)] *= FACTOR; }
kernel void scale_rows(global int *o) { o[get_global_id(0)] *= FACTOR + 1; }
kernel void fill(global int *o) { o[get_global_id(0)] = get_local_size(0); }
kernel void once(global int *o) { o[get_global_id(0)] = 1; }
kernel void dump(global int *o) { o[get_global_id(0)] = 2; }
