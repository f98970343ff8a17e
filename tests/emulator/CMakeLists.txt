# The emulator is a project of its own, which scripts/emulate builds, so that it is optimised and
# has no sanitizer whichever build of offload-linkd is under test.
cmake_minimum_required(VERSION 3.25)
project(emulator LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# scripts/demo installs only LLVM 19, whose disassembler serves for all but gfx1100.
find_program(llvm_config_program NAMES llvm-config-22 llvm-config-19 REQUIRED NO_CACHE)
function(llvm_config variable)
  execute_process(COMMAND ${llvm_config_program} ${ARGN} OUTPUT_VARIABLE words
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(words UNIX_COMMAND "${words}")
  set(${variable} ${words} PARENT_SCOPE)
endfunction()
llvm_config(llvm_headers --includedir)
# Loading libLLVM would take longer than most programs run.
llvm_config(llvm_archives --link-static --libfiles amdgpudisassembler mcdisassembler)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(emulator ${sources})
target_include_directories(emulator PRIVATE .)
target_include_directories(emulator SYSTEM PRIVATE ${llvm_headers})
target_compile_definitions(emulator PRIVATE _GNU_SOURCE)
target_compile_options(emulator PRIVATE
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wmissing-prototypes -Werror
  -Wno-missing-field-initializers
  # A GPU's integers wrap, and it fuses only what an instruction tells it to.
  -fwrapv -ffp-contract=off -fno-math-errno
  # The loops over a wave's lanes become vector instructions.
  -O2 -march=x86-64-v3 -fno-unroll-loops -fno-pie -fvisibility=hidden)
target_link_options(emulator PRIVATE -fuse-ld=lld -no-pie LINKER:--gc-sections
  # The emulated program finds its runtime's functions in this executable.
  LINKER:--export-dynamic LINKER:--exclude-libs=ALL
  # Nothing refers to the rows of the tables of operations, only to where their sections start.
  LINKER:-z,nostart-stop-gc)
target_link_libraries(emulator PRIVATE ${llvm_archives} stdc++ elf zstd z m)
