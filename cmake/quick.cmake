# RUSSET_QUICK shortens a build from scratch. Most of the time goes to making the same templates in
# each unit, and to optimizing code that runs once. So there are few units, and only the hot ones are
# optimized. The results are the same, but reading and planning a model take longer.

# Usage: merge_sources(TARGET UNIT OPTION PATTERN...). Those of the target's sources whose paths match a
# pattern, and that no earlier unit took, are compiled as one.
function(merge_sources target unit option)
  get_target_property(sources ${target} SOURCES)
  set(includes "")
  foreach(pattern IN LISTS ARGN)
    foreach(source IN LISTS sources)
      string(REPLACE ${PROJECT_SOURCE_DIR}/src/ "" name ${source})
      get_source_file_property(is_taken ${source} HEADER_FILE_ONLY)
      if(name MATCHES "^${pattern}" AND NOT is_taken)
        set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
        string(APPEND includes "#undef HWY_TARGET_INCLUDE\n#include \"${name}\"\n")
      endif()
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT units/${unit}.cpp CONTENT "${includes}" @ONLY)
  set(merged ${CMAKE_CURRENT_BINARY_DIR}/units/${unit}.cpp)
  target_sources(${target} PRIVATE ${merged})
  # A file's locals may shadow the names that another keeps to itself.
  set_source_files_properties(${merged} PROPERTIES COMPILE_OPTIONS "${option};-Wno-shadow"
                                                   SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

set(hot -O2)
if(RUSSET_SANITIZE)
  set(hot -O0)
endif()

# For several instruction sets, a file of kernels includes itself, and must stand alone.
if(RUSSET_NATIVE)
  merge_sources(russet kernels ${hot} cpu/kernels/)
endif()
# Profiles of running and compressing find their time in these.
merge_sources(
  russet loops ${hot}
  "base/(convert|shape|thread_pool)"
  "cpu/(coding/|depthwise|executable|integer_products|windows)"
  "analysis/(channel_histograms|clipping|difference|histogram)"
  "data/resize"
  "language/sampler"
  "optimize/(activations/equalization|fitting/(layer_inputs|moments)|rounding/)"
  "optimize/ranges/(encoding|noise_model|range_methods)"
  "optimize/weights/(fitted_palette|kmeans|linear_weights|palette|pruning|weight_matrix)")
merge_sources(russet files -O0 formats/ data/)
merge_sources(russet running -O0 base/ ir/ ops/ cache/ backend/ classic/ runtime/ "cpu/(bindings/)?[^/]*$" gpu/absent)
merge_sources(russet rewriting -O0 optimize/ analysis/ language/)
merge_sources(russet commands -O0 api/ check/ report/ tasks/ parity/)
