add_library(proto STATIC endpoint.c frame.c messages.c)
target_link_libraries(proto PUBLIC common)
offload_linkd_part_of_shim(proto -Oz)
