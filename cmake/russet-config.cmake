# The library is static, so a program that links it links these too.
include(CMakeFindDependencyMacro)
foreach(library Threads fmt hwy JPEG PNG PkgConfig)
  find_dependency(${library})
endforeach()
pkg_check_modules(zip REQUIRED QUIET IMPORTED_TARGET libzip)
pkg_check_modules(xxhash REQUIRED QUIET IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml-cpp REQUIRED QUIET IMPORTED_TARGET yaml-cpp)
pkg_check_modules(pcre2 REQUIRED QUIET IMPORTED_TARGET libpcre2-8)
pkg_check_modules(utf8proc REQUIRED QUIET IMPORTED_TARGET libutf8proc)
pkg_check_modules(sndfile REQUIRED QUIET IMPORTED_TARGET sndfile)
pkg_check_modules(samplerate REQUIRED QUIET IMPORTED_TARGET samplerate)

include(${CMAKE_CURRENT_LIST_DIR}/russet-targets.cmake)
