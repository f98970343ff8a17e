add_library(cache STATIC database.c digest.c entry.c store.c)
target_link_libraries(cache PUBLIC common PkgConfig::CACHE_LIBS PkgConfig::ZSTD Threads::Threads)
