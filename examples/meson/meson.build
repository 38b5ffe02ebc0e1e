project('sensor', 'c')

stamp = custom_target(
  'layouts',
  input: 'sensor.yaml',
  output: 'layouts.stamp',
  depfile: 'layouts.d',
  command: [
    find_program('mlgen'), 'build', '@INPUT@', '-o', '@OUTDIR@/layouts',
    '--stamp', '@OUTPUT@', '--depfile', '@DEPFILE@',
  ],
)
layouts = declare_dependency(
  sources: stamp,
  compile_args: ['-I' + meson.current_build_dir() / 'layouts', '-include', 'layouts.stamp'],
)

executable('app', 'main.c', dependencies: layouts)
