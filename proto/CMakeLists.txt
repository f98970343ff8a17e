# The names are relative, so that every checkout of the same source gives the same digest.
set(patterns "")
foreach(folder cache client daemon lib proto)
  foreach(suffix c h cpp hpp)
    list(APPEND patterns ${PROJECT_SOURCE_DIR}/${folder}/[a-z]*.${suffix})
  endforeach()
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE source_paths)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/release.c
  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} "-DSOURCES=${sources}"
          -DOUTPUT=${PROJECT_BINARY_DIR}/release.c -P proto/release.cmake
  DEPENDS release.cmake ${source_paths}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)

add_library(proto STATIC endpoint.c frame.c messages.c receipt.c ${PROJECT_BINARY_DIR}/release.c)
target_link_libraries(proto PUBLIC common)
