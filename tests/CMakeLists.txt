# Tests are found by name, and chosen by label: ctest -L quick.
#
#   AREA/unit_NAME.c    a Check suite on one rank               quick
#   AREA/test_NAME.c    a Check suite on 1, 2, 3 and 7 ranks    quick
#   AREA/slow_NAME.c    the same, but long                      slow
#   AREA/OTHER.c        code that the suites in AREA share
#   AREA/test_NAME.py   pytest                                  quick, or as marked
#   conformance/        the command's contract                  quick
#   fuzz/fuzz_NAME.c    libFuzzer, with KEYFOLD_FUZZ            fuzz
#
# The target of AREA/test_NAME.c is AREA.test_NAME, built in tests/ of the build directory.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(rank_counts 1 2 3 7)
set(slow_labels slow browser install slurm hosts scale)
set(KEYFOLD_FUZZ_SECONDS 10 CACHE STRING "How long each fuzzer runs")

# The build's MPI is prepended to PATH only if needed: its directory may have older compilers.
cmake_path(GET MPIEXEC_EXECUTABLE PARENT_PATH mpi_directory)
find_program(mpirun_on_path mpirun NO_CACHE NO_DEFAULT_PATH PATHS ENV PATH)
set(path "$ENV{PATH}")
if(NOT mpirun_on_path STREQUAL "${mpi_directory}/mpirun")
  string(PREPEND path "${mpi_directory}:")
endif()

# Tests start more ranks than there are cores, maybe as root.
set(environment
  "PATH=${path}"
  KEYFOLD_BUILD=${PROJECT_BINARY_DIR} KEYFOLD_VERIFY_PROPERTIES=1
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
  OMPI_MCA_odls_base_sigkill_timeout=0 UCX_MEM_MMAP_HOOK_MODE=none)
set(timeout_factor 1)
if(KEYFOLD_SANITIZE OR KEYFOLD_FUZZ)
  set(timeout_factor 4)
  list(APPEND environment KEYFOLD_SANITIZED=1 UBSAN_OPTIONS=print_stacktrace=1)
endif()

function(register_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  if(label STREQUAL quick)
    math(EXPR seconds "240 * ${timeout_factor}")
  else()
    math(EXPR seconds "900 * ${timeout_factor}")
  endif()
  # An mpirun of Open MPI 4.1 can fail to start while another that shares this directory ends.
  list(APPEND environment OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/sessions/${name})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} TIMEOUT ${seconds} ENVIRONMENT "${environment}")
endfunction()

function(add_suite source)
  cmake_path(GET source PARENT_PATH area)
  cmake_path(GET source STEM name)
  string(REPLACE / . prefix ${area})
  set(target ${prefix}.${name})
  add_executable(${target} ${source} ${leak_check})

  file(GLOB shared CONFIGURE_DEPENDS ${area}/*.c)
  list(FILTER shared EXCLUDE REGEX "/(unit|test|slow)_[^/]*$")
  if(shared)
    if(NOT TARGET ${prefix}.shared)
      add_library(${prefix}.shared STATIC ${shared})
      target_link_libraries(${prefix}.shared PUBLIC test_support)
    endif()
    target_link_libraries(${target} PRIVATE ${prefix}.shared)
  endif()
  target_link_libraries(${target} PRIVATE test_support)

  set(label quick)
  if(name MATCHES "^slow_")
    set(label slow)
  elseif(name MATCHES "^unit_")
    set(rank_counts 1)
  endif()
  if(name STREQUAL test_faults) # thousands of runs each
    set(rank_counts 1 3)
  elseif(name STREQUAL slow_faults) # too many for ranks that share a core
    set(rank_counts 1 2)
  endif()
  foreach(ranks IN LISTS rank_counts)
    set(launcher "")
    if(ranks GREATER 1)
      set(launcher ${MPIEXEC_EXECUTABLE} --oversubscribe -n ${ranks})
    endif()
    register_test(${target}.${ranks} ${label} ${launcher} $<TARGET_FILE:${target}>)
  endforeach()
endfunction()

# A file is registered once for its unmarked tests, and once for each mark that it uses.
function(add_pytest source)
  string(REGEX REPLACE "\\.py$" "" name ${source})
  string(REPLACE / . name ${name})
  set(pytest ${KEYFOLD_PYTHON} -B -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/${source} -m)
  file(READ ${source} text)
  if(NOT text MATCHES "pytestmark = pytest.mark.(slow|browser|install|slurm|hosts|scale)")
    list(JOIN slow_labels " or " marked)
    register_test(${name} quick ${pytest} "not (${marked})")
  endif()
  foreach(label IN LISTS slow_labels)
    if(text MATCHES "mark\\.${label}")
      register_test(${name}.${label} ${label} ${pytest} ${label})
    endif()
  endforeach()
endfunction()

function(add_fuzzer source)
  cmake_path(GET source STEM target)
  string(REGEX REPLACE "^fuzz_" "" name ${target})
  if(NOT KEYFOLD_FUZZ)
    add_library(${target} OBJECT ${source}) # so that it is still compiled and linted
    target_link_libraries(${target} PRIVATE test_support)
    return()
  endif()
  add_executable(${target} ${source} ${leak_check})
  target_link_libraries(${target} PRIVATE test_support)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${target})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  register_test(${target} fuzz ${target} -max_total_time=${KEYFOLD_FUZZ_SECONDS} -timeout=20
    corpus/${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${name})
endfunction()

# Sends the calls that fault_injection/faults.c names to it, in the suites that make them fail.
function(wrap_faults)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fault_injection/faults.c)
  file(STRINGS fault_injection/faults.c calls REGEX "^(WRAP|FAIL)\\(")
  list(TRANSFORM calls REPLACE "^[A-Z]+\\(([^,]+),.*" "LINKER:--wrap=\\1")
  target_link_options(fault_injection.test_faults PRIVATE ${calls})
  target_link_options(fault_injection.slow_faults PRIVATE ${calls})
endfunction()

# The first python3 on PATH is often not the one that the system's packages belong to.
function(find_python)
  string(REPLACE ":" ";" directories "$ENV{PATH}:/usr/bin")
  foreach(directory IN LISTS directories)
    execute_process(COMMAND ${directory}/python3 -c "import h5py, pytest"
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(KEYFOLD_PYTHON ${directory}/python3 CACHE FILEPATH "A Python with pytest and h5py" FORCE)
      return()
    endif()
  endforeach()
endfunction()

keyfold_program(bench.functions bench/functions.c)
add_library(install_consumer OBJECT e2e/install/consumer/consumer.c) # so that it is linted
target_link_libraries(install_consumer PRIVATE keyfold_static)
add_executable(bench.idle bench/idle.c)
target_link_libraries(bench.idle PRIVATE MPI::MPI_C)
add_library(file_system_shim MODULE e2e/file_system_shim.c)
target_link_libraries(file_system_shim PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
target_compile_definitions(file_system_shim PRIVATE _GNU_SOURCE)
add_library(collective_tracer MODULE e2e/scale/collective_tracer.c)
target_link_libraries(collective_tracer PRIVATE MPI::MPI_C)
set_target_properties(file_system_shim collective_tracer PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

pkg_check_modules(CHECK IMPORTED_TARGET check)
if(CHECK_FOUND)
  add_custom_target(fuzzers)
  file(GLOB support CONFIGURE_DEPENDS support/*.c)
  add_library(test_support STATIC ${support})
  target_include_directories(test_support PUBLIC .)
  target_compile_definitions(test_support PUBLIC TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(test_support PUBLIC keyfold_command keyfold_internals PkgConfig::CHECK)

  file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
  foreach(source IN LISTS files)
    if(source MATCHES "/(unit|test|slow)_[^/]*$")
      add_suite(${source})
    elseif(source MATCHES "^fuzz/fuzz_")
      add_fuzzer(${source})
    endif()
  endforeach()
  wrap_faults()
else()
  message(STATUS "Check is not installed: the C suites are left out")
endif()

if(NOT KEYFOLD_PYTHON)
  find_python()
endif()
if(KEYFOLD_PYTHON)
  file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
  if(NOT TARGET keyfold_extension)
    list(FILTER files EXCLUDE REGEX "^python/")
  endif()
  foreach(source IN LISTS files)
    add_pytest(${source})
  endforeach()
  foreach(ranks IN LISTS rank_counts)
    register_test(conformance.${ranks} quick ${KEYFOLD_PYTHON}
      ${CMAKE_CURRENT_SOURCE_DIR}/conformance/run ${PROJECT_BINARY_DIR}/keyfold --ranks ${ranks})
  endforeach()
else()
  message(STATUS "No Python has pytest and h5py: the end-to-end tests are left out")
endif()
