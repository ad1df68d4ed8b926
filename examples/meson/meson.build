# Builds the C program of ../make: meson setup build && meson compile -C build
project('enhance', 'c')
sources = meson.current_source_dir() / '../make/src'

# The whole migration is this target, and its name among the executable's sources.
dispatcher = custom_target('clspec',
  output: ['clspec.c', 'clspec.h'],
  command: [find_program('clspec'), 'gen', sources, '-o', '@OUTDIR@'],
  build_always_stale: true)

executable('enhance', sources / 'main.c', dispatcher, dependencies: [dependency('OpenCL'), dependency('threads')])
