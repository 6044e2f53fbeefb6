# Adds the GPU back end to the library, or a stand-in that says that there is none. Only Vulkan's
# headers are needed: it is loaded at run time.
find_program(GLSLC glslc)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan.h)
set(gpu ${PROJECT_SOURCE_DIR}/src/gpu)

if(NOT (RUSSET_GPU AND GLSLC AND VULKAN_INCLUDE_DIR))
  message(STATUS "Building without a GPU path, which needs glslc and Vulkan's headers")
  target_sources(russet PRIVATE ${gpu}/absent.cpp)
  return()
endif()

set(RUSSET_HAS_GPU ON PARENT_SCOPE)
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS ${gpu}/*.cpp)
list(REMOVE_ITEM gpu_sources ${gpu}/absent.cpp)
file(GLOB shaders CONFIGURE_DEPENDS ${gpu}/shaders/*.comp)
file(GLOB shader_parts CONFIGURE_DEPENDS ${gpu}/shaders/*.glsl ${gpu}/shaders/*.h)

# Cooperative matrices came after Debian 12's shader compiler and headers.
execute_process(COMMAND ${GLSLC} --target-env=vulkan1.2 ${gpu}/shaders/cooperative.comp -o -
                RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
file(STRINGS ${VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h declared REGEX "define VK_KHR_cooperative_matrix")
if(declared AND NOT refused)
  target_compile_definitions(russet PRIVATE RUSSET_COOPERATIVE_MATRICES)
else()
  list(REMOVE_ITEM shaders ${gpu}/shaders/cooperative.comp)
endif()

foreach(shader IN LISTS shaders)
  get_filename_component(name ${shader} NAME)
  add_custom_command(
    OUTPUT embedded/${name}.inc
    COMMAND ${GLSLC} --target-env=vulkan1.2 -Werror -mfmt=c ${shader} -o embedded/${name}.inc
    DEPENDS ${shader} ${shader_parts}
    VERBATIM)
  list(APPEND compiled_shaders embedded/${name}.inc)
endforeach()
add_custom_target(russet_shaders DEPENDS ${compiled_shaders})
add_dependencies(russet russet_shaders)

target_sources(russet PRIVATE ${gpu_sources})
unite_by_folder(russet ${gpu_sources})
target_include_directories(russet SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
