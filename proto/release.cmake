# Writes OUTPUT, which defines release_version from VERSION and the files in SOURCES.
set(listing "")
foreach(source IN LISTS SOURCES)
  file(SHA256 "${source}" digest)
  string(APPEND listing "${digest} ${source}\n")
endforeach()
string(SHA256 digest "${listing}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE "${OUTPUT}"
     "#include \"proto/release.h\"\n\nconst char release_version[] = \"${VERSION}+${digest}\";\n")
