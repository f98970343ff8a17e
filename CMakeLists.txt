cmake_minimum_required(VERSION 3.25)
project(offload-linkd VERSION 0.1.0 LANGUAGES C CXX)

option(OFFLOAD_LINKD_WERROR "Treat warnings as errors" OFF)
option(OFFLOAD_LINKD_SANITIZE "Build with AddressSanitizer and UBSan; needs clang" OFF)
option(OFFLOAD_LINKD_SANITIZE_THREADS "Build with ThreadSanitizer; needs clang" OFF)
option(OFFLOAD_LINKD_FUZZ "Link tests/fuzz with libFuzzer and sanitizers; needs clang" OFF)
option(BUILD_TESTING "Build the tests, if cmocka is installed" ON)
set(OFFLOAD_LINKD_LLVM_VERSIONS "19;22" CACHE STRING "Build a worker for each of these that is found")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
# The time goes in LLVM, hashing and copying, so our own code is not worth -O3's size.
foreach(language C CXX)
  string(REPLACE -O3 -O2 CMAKE_${language}_FLAGS_RELEASE "${CMAKE_${language}_FLAGS_RELEASE}")
endforeach()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Positional initialisers that stop early are deliberate: the rest is zero.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> -ffunction-sections -fdata-sections
                    $<$<BOOL:${OFFLOAD_LINKD_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE OFFLOAD_LINKD_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(CACHE_LIBS REQUIRED IMPORTED_TARGET sqlite3>=3.35 libcrypto>=3 libxxhash>=0.8
                  libcurl>=7.75 hiredis)
pkg_check_modules(DAEMON_LIBS REQUIRED IMPORTED_TARGET libuv>=1.44 jansson>=2.14 libsystemd)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
find_path(UTLIST_INCLUDE_DIR utlist.h REQUIRED)

# The build tree has the layout of an installation, since the programs find each other by it.
set(WORKER_DIR libexec/offload-linkd)
function(offload_linkd_program target directory)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  install(TARGETS ${target} RUNTIME DESTINATION ${directory})
  target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:sanitizer-options>)
endfunction()

if(OFFLOAD_LINKD_SANITIZE OR OFFLOAD_LINKD_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      $<$<BOOL:${OFFLOAD_LINKD_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=address,undefined)
endif()
if(OFFLOAD_LINKD_SANITIZE_THREADS)
  if(OFFLOAD_LINKD_SANITIZE OR OFFLOAD_LINKD_FUZZ)
    message(FATAL_ERROR "ThreadSanitizer cannot be combined with AddressSanitizer")
  endif()
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(OFFLOAD_LINKD_SANITIZE OR OFFLOAD_LINKD_SANITIZE_THREADS)
  add_compile_options(-O1 -gline-tables-only)
  add_library(sanitizer-options OBJECT tests/sanitizer_options.c)
  target_compile_definitions(sanitizer-options PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}")
endif()

add_subdirectory(lib)
add_subdirectory(proto)
add_subdirectory(cache)
add_subdirectory(client)
add_subdirectory(daemon)
add_subdirectory(systemd)
add_subdirectory(scripts)

if(OFFLOAD_LINKD_SANITIZE_THREADS)
  target_sources(offload-linkd PRIVATE tests/visible_close.c)
endif()

if(OFFLOAD_LINKD_SANITIZE)
  target_sources(worker-main PRIVATE tests/quick_fork.c)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
