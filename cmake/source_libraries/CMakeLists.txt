# Builds some of Russet's dependencies as static libraries, and installs them with their licences.
# It serves builds outside Debian and Homebrew, for which a package is missing or unfit:
#
#     cmake -S cmake/source_libraries -B build/libraries -DCMAKE_INSTALL_PREFIX=... -DLIBRARIES="a;b"
#     cmake --build build/libraries
cmake_minimum_required(VERSION 3.24)
project(russet_source_libraries NONE)
include(ExternalProject)

# `archive` is an upstream release in Debian's pool. Further arguments configure it.
function(offer name archive sha256 licence)
  if(NOT name IN_LIST LIBRARIES)
    return()
  endif()
  ExternalProject_Add(
    ${name}
    URL https://deb.debian.org/debian/pool/main/${archive}
    URL_HASH SHA256=${sha256}
    DOWNLOAD_NO_PROGRESS ON
    CMAKE_ARGS --no-warn-unused-cli -Wno-deprecated -DCMAKE_POLICY_VERSION_MINIMUM=3.5
               -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX} -DCMAKE_INSTALL_LIBDIR=lib
               -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON
               -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF ${ARGN}
    LOG_CONFIGURE ON
    LOG_BUILD ON
    LOG_INSTALL ON
    LOG_OUTPUT_ON_FAILURE ON)
  ExternalProject_Add_Step(
    ${name} licence
    COMMAND ${CMAKE_COMMAND} -E copy <SOURCE_DIR>/${licence} ${CMAKE_INSTALL_PREFIX}/licences/${name}/${licence}
    DEPENDEES install)
endfunction()

offer(protozero p/protozero/protozero_1.8.1.orig.tar.gz
      6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25 LICENSE.md
      -DWERROR=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Doxygen=ON)
offer(samplerate libs/libsamplerate/libsamplerate_0.2.2.orig.tar.gz
      16e881487f184250deb4fcb60432d7556ab12cb58caea71ef23960aec6c0405a COPYING
      -DLIBSAMPLERATE_EXAMPLES=OFF -DLIBSAMPLERATE_ENABLE_SINC_BEST_CONVERTER=OFF)

# conda-forge's build of this one needs a newer libgcc than a wheel may.
offer(highway h/highway/highway_1.3.0.orig.tar.gz
      07b3c1ba2c1096878a85a31a5b9b3757427af963b1141ca904db2f9f4afe0bc2 LICENSE
      -DHWY_ENABLE_CONTRIB=OFF -DHWY_ENABLE_EXAMPLES=OFF -DHWY_ENABLE_TESTS=OFF)
if(TARGET highway)
  # Of its contributions, which are slow to build, Russet needs only these headers.
  set(math hwy/contrib/math)
  ExternalProject_Add_Step(
    highway math
    COMMAND ${CMAKE_COMMAND} -E copy_directory <SOURCE_DIR>/${math} ${CMAKE_INSTALL_PREFIX}/include/${math}
    DEPENDEES install)
endif()

# Packages of this one bring OpenSSL, which a wheel should not carry.
offer(zip libz/libzip/libzip_1.11.3.orig.tar.xz
      9509d878ba788271c8b5abca9cfde1720f075335686237b7e9a9e7210fe67c1b LICENSE
      -DENABLE_COMMONCRYPTO=OFF -DENABLE_GNUTLS=OFF -DENABLE_MBEDTLS=OFF -DENABLE_OPENSSL=OFF
      -DENABLE_LZMA=OFF -DENABLE_ZSTD=OFF -DENABLE_BZIP2=OFF -DBUILD_DOC=OFF -DBUILD_EXAMPLES=OFF
      -DBUILD_OSSFUZZ=OFF -DBUILD_REGRESS=OFF -DBUILD_TOOLS=OFF)

# These two must be built with Russet's own C++ library. The first counts on others to include a header.
offer(yaml-cpp y/yaml-cpp/yaml-cpp_0.8.0+dfsg.orig.tar.xz
      32c85a5f36633a9005b20261b35fccb0d8ec69e9ef16c67de7d5d007944e3709 LICENSE
      -DYAML_CPP_BUILD_TOOLS=OFF -DYAML_CPP_BUILD_CONTRIB=OFF "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG -include cstdint")
offer(googletest g/googletest/googletest_1.16.0.orig.tar.gz
      2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01 LICENSE -DBUILD_GMOCK=OFF)
