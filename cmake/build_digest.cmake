# Run as a script. Writes the source file OUTPUT, which holds a digest of TOOLS and of all under ROOT
# that goes into the library.
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/cmake/*.cmake ${ROOT}/include/*.h ${ROOT}/src/*.h
     ${ROOT}/src/*.cpp ${ROOT}/src/CMakeLists.txt)
set(listing "${TOOLS}")
foreach(name IN LISTS files)
  file(SHA256 ${ROOT}/${name} digest)
  string(APPEND listing "\n${name} ${digest}")
endforeach()
string(SHA256 digest "${listing}")
file(WRITE ${OUTPUT}
     "namespace russet::cpu {\nconst char* build_digest() { return \"${digest}\"; }\n}\n")
