cmake_minimum_required(VERSION 3.25)
project(saxpy HIP)

add_executable(saxpy blend.hip main.hip)
target_compile_options(saxpy PRIVATE -fgpu-rdc)
target_link_options(saxpy PRIVATE -fgpu-rdc)

find_package(OffloadLinkd REQUIRED)
offload_linkd_enable(saxpy)
