# Writes OUTPUT, which defines what release.h declares, from VERSION and the files in SOURCES.
set(listing "")
set(job_listing "")
foreach(source IN LISTS SOURCES)
  file(SHA256 "${source}" digest)
  string(APPEND listing "${digest} ${source}\n")
  # Of the settings, jobs know only the enum of ways to split.
  if(source MATCHES "^(lib|daemon/worker)/" AND NOT source MATCHES "^lib/(config|explain)/"
     OR source STREQUAL lib/config/settings.h)
    string(APPEND job_listing "${digest} ${source}\n")
  endif()
endforeach()
string(SHA256 digest "${listing}")
string(SUBSTRING ${digest} 0 12 digest)
string(SHA256 job_digest "${job_listing}")
file(WRITE "${OUTPUT}" "#include \"proto/release.h\"

const char release_version[] = \"${VERSION}+${digest}\";
const char job_source_version[] = \"${job_digest}\";
")
