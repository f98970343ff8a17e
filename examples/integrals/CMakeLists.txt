cmake_minimum_required(VERSION 3.25)
project(integrals CXX)

set(OFFLOAD -fopenmp-targets=x86_64-pc-linux-gnu CACHE STRING "For a GPU, try --offload-arch=gfx90a")
add_executable(integrals cubes.cpp lines.cpp main.cpp squares.cpp)
target_compile_options(integrals PRIVATE -O3 -fopenmp -foffload-lto ${OFFLOAD})
target_link_options(integrals PRIVATE -O3 -fopenmp -foffload-lto ${OFFLOAD} -fuse-ld=lld)

find_package(OffloadLinkd REQUIRED)
offload_linkd_enable(integrals)
