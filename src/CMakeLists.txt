file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/gpu/(bindings/)?[^/]*$")

# The cache must never serve one build what another prepared, even under one version number.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/include/*.h)
set(digest_script ${PROJECT_SOURCE_DIR}/cmake/build_digest.cmake)
add_custom_command(
  OUTPUT build_digest.cpp
  COMMAND
    ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=build_digest.cpp
    "-DTOOLS=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CXX_FLAGS} ${hwy_VERSION}"
    -P ${digest_script}
  DEPENDS ${sources} ${headers} ${digest_script} ${PROJECT_SOURCE_DIR}/cmake/compiler.cmake
  VERBATIM)

add_library(russet STATIC ${sources} build_digest.cpp)
add_library(russet::russet ALIAS russet)

target_compile_features(russet PUBLIC cxx_std_20)
target_include_directories(russet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_include_directories(russet SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(
  russet PRIVATE Threads::Threads ${CMAKE_DL_LIBS} fmt::fmt hwy::hwy JPEG::JPEG PNG::PNG PkgConfig::zip
                 PkgConfig::xxhash PkgConfig::yaml-cpp PkgConfig::pcre2 PkgConfig::utf8proc
                 PkgConfig::sndfile PkgConfig::samplerate
                 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
unite_by_folder(russet ${sources})
target_compile_definitions(russet PRIVATE RUSSET_VERSION="${PROJECT_VERSION}")

# `russet parity record` writes this script out.
file(READ parity/run_on_mac.py script)
file(CONFIGURE OUTPUT embedded/run_on_mac.inc CONTENT "R\"py(@script@)py\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS parity/run_on_mac.py)
target_include_directories(russet PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

include(${PROJECT_SOURCE_DIR}/cmake/gpu.cmake)

# The kernels are worth optimizing in every kind of build.
file(GLOB kernels CONFIGURE_DEPENDS cpu/kernels/*.cpp)
if(NOT RUSSET_SANITIZE)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O2)
endif()
# A file of kernels includes itself, once for each instruction set.
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(RUSSET_QUICK)
  include(${PROJECT_SOURCE_DIR}/cmake/quick.cmake)
endif()
