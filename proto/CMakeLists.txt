add_library(proto STATIC endpoint.c frame.c messages.c)
target_link_libraries(proto PUBLIC common)
target_compile_options(proto PRIVATE $<$<CONFIG:Release>:-O2>)
