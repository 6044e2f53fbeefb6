find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
if(RUSSET_QUICK)
  set(unoptimized NOMINSIZE)
endif()
nanobind_add_module(_russet STABLE_ABI NB_SUPPRESS_WARNINGS ${unoptimized} ${bindings})
target_link_libraries(_russet PRIVATE russet)
unite_by_folder(_russet ${bindings})
# nanobind's own sources are not held to this project's warnings.
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
    set_target_properties(${library} PROPERTIES UNITY_BUILD ${RUSSET_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()

if(SKBUILD)
  install(TARGETS _russet DESTINATION russet COMPONENT wheel EXCLUDE_FROM_ALL)
  if(RUSSET_BUNDLED_LICENCES)
    # Only within the package does the command keep its distance from the libraries that are added.
    install(TARGETS russet_command DESTINATION russet/_bin COMPONENT wheel EXCLUDE_FROM_ALL)
    install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME russet COMPONENT wheel
            EXCLUDE_FROM_ALL)
    install(DIRECTORY ${RUSSET_BUNDLED_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled
            COMPONENT wheel EXCLUDE_FROM_ALL)
  else()
    install(TARGETS russet_command DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
  endif()
else()
  # Makes this folder of the build tree one that PYTHONPATH can name. Links let edits show at once.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/russet)
  set_target_properties(_russet PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/russet russet/*)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/russet/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
endif()
