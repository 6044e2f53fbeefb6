set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The hot loops are vectorized by hand, so -O3 would only lengthen the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

if(RUSSET_QUICK)
  # See quick.cmake.
  add_compile_options(-O0)
endif()
if(RUSSET_NATIVE AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-march=native -DHWY_COMPILE_ONLY_STATIC)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# With RUSSET_UNITY, compiles the sources that share a folder together. The standard library's
# templates are then made once a folder, which more than halves a build from scratch.
function(unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RUSSET_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    get_filename_component(folder ${name} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(RUSSET_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC takes each file of a united folder for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It suspects each list in braces that stands in a branch of `?:`.
  add_compile_options(-Wno-dangling-pointer)
endif()
# A multiply and an add fuse only where a kernel says so: results must not depend on the optimizer.
add_compile_options(-ffp-contract=off -fno-math-errno)
if(RUSSET_WERROR)
  add_compile_options(-Werror)
endif()
if(RUSSET_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(RUSSET_SANITIZE)
  add_compile_definitions(RUSSET_SANITIZED)
  add_compile_options(-fsanitize=${RUSSET_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RUSSET_SANITIZE})
endif()
