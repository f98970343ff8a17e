add_library(cache STATIC
  database.c digest.c entry.c store.c store_entries.c store_records.c
  remote/bazel.c remote/credentials.c remote/envelope.c remote/exchange.c remote/file.c
  remote/health.c remote/http.c remote/keys.c remote/redis.c remote/remote.c remote/s3.c remote/uploader.c)
target_link_libraries(cache PUBLIC common PkgConfig::CACHE_LIBS PkgConfig::ZSTD Threads::Threads)
