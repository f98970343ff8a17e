project('integrals', 'cpp', default_options: ['optimization=3', 'debug=false'])

# For a GPU, try --offload-arch=gfx90a.
offload = ['-fopenmp', '-foffload-lto', '-fopenmp-targets=x86_64-pc-linux-gnu']
shim_dir = run_command('offload-linkd', 'shim-dir', check: true).stdout().strip()

executable('integrals', 'cubes.cpp', 'lines.cpp', 'main.cpp', 'squares.cpp',
           cpp_args: offload,
           link_args: offload + ['-O3', '-fuse-ld=lld', '-B' + shim_dir])
