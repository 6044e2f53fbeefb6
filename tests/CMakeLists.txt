find_package(GTest REQUIRED)

# One executable for each folder of tests, which mirror src/.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC russet fmt::fmt hwy::hwy GTest::gtest)
# Tests spend their time compiling, not running.
target_compile_options(test_support PUBLIC -O0)
unite_by_folder(test_support ${support})
# The fuzzer has a main() of its own, and a file of kernels includes itself.
set_source_files_properties(support/main.cpp cpu/simd_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
if(RUSSET_SANITIZE)
  # The soaks watch resident memory, and a sanitizer keeps what is freed.
  list(REMOVE_ITEM folders soak)
endif()
if(NOT RUSSET_HAS_GPU)
  list(REMOVE_ITEM folders gpu)
endif()
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp ${folder}/*_cases.cpp)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE test_support)
    unite_by_folder(${folder}_test ${sources})
    add_test(NAME ${folder} COMMAND ${folder}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()

# The cache's tests flush tens of thousands of times, which only memory does quickly.
if(IS_DIRECTORY /dev/shm)
  set_tests_properties(cache PROPERTIES ENVIRONMENT TEST_TMPDIR=/dev/shm/)
endif()

if(RUSSET_HAS_GPU)
  # Any message from Vulkan's validation layers fails the test, and a planted hazard must draw one.
  # The driver keeps memory to the end, which LeakSanitizer would report.
  set(validated VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation ASAN_OPTIONS=detect_leaks=0)
  file(STRINGS ${VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h is_new REGEX "define VK_VERSION_1_4")
  if(is_new)
    list(APPEND validated VK_LAYER_VALIDATE_SYNC=1)
  else()
    list(APPEND validated VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
  endif()
  set_tests_properties(gpu PROPERTIES ENVIRONMENT "${validated};GTEST_FILTER=-GpuSoak.*"
                                      FAIL_REGULAR_EXPRESSION "Validation |VUID-|SYNC-")
  add_test(NAME gpu_layers COMMAND gpu_test --gtest_also_run_disabled_tests --gtest_filter=*WithoutABarrier)
  set_tests_properties(gpu_layers PROPERTIES ENVIRONMENT "${validated}" PASS_REGULAR_EXPRESSION SYNC-HAZARD)
  if(NOT RUSSET_SANITIZE)
    add_test(NAME gpu_soak COMMAND gpu_test --gtest_filter=GpuSoak.*)
  endif()
endif()

# The fuzz targets serve libFuzzer, and a test that replays what it has found.
# The entry points are compiled in every build, so that the compiler and clang-tidy see them.
foreach(part targets main)
  add_library(fuzz_${part} OBJECT fuzz/${part}.cpp)
  target_link_libraries(fuzz_${part} PRIVATE test_support)
endforeach()
target_include_directories(fuzz_main SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(fuzz_test PRIVATE fuzz_targets)
if(RUSSET_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE -fsanitize=fuzzer fuzz_main fuzz_targets test_support)
endif()

if(NOT RUSSET_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed
           COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/installed.cmake
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
