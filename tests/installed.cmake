# Run as a script. Installs the build in BUILD, moves it, and builds and runs examples/cpp on it.
set(scratch ${BUILD}/installed)
file(REMOVE_RECURSE ${scratch})

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/first)
file(RENAME ${scratch}/first ${scratch}/prefix)
run(${scratch}/prefix/bin/russet --version)

run(${CMAKE_COMMAND} -S examples/cpp -B ${scratch}/example -G Ninja
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${scratch}/prefix)
run(${CMAKE_COMMAND} --build ${scratch}/example)
run(${scratch}/example/classify examples/digits/digits.mlpackage examples/digits/calibration.npz
    ${scratch}/int8.mlpackage)
if(NOT output MATCHES "99.9[0-9]*% of the work is in int8.*The stroke reads as 1")
  message(FATAL_ERROR "The example printed:\n${output}")
endif()
file(REMOVE_RECURSE ${scratch})
