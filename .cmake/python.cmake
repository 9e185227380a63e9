# The Python package and keyfold-submit. Both are optional: nothing else needs Python.

option(KEYFOLD_PYTHON_PACKAGE "Build the Python package, if Python's headers are installed" ON)
set(KEYFOLD_PYTHON_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/keyfold/python
  CACHE STRING "The directory, relative to the prefix, that receives the Python package")

# The first python3 on PATH is often not the one that the system's packages belong to.
function(validate_python result interpreter)
  execute_process(COMMAND ${interpreter} -c "import ${python_modules}"
    RESULT_VARIABLE exit_status OUTPUT_QUIET ERROR_QUIET)
  if(NOT exit_status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(SKBUILD) # pip install: the prefix is site-packages, and the interpreter has been chosen
  set(KEYFOLD_PYTHON_INSTALL_DIR .)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

add_custom_target(python_package) # builds nothing if there is no Python

# A sanitized module cannot be loaded into an interpreter that is not.
if(NOT KEYFOLD_PYTHON_PACKAGE OR KEYFOLD_SANITIZE OR KEYFOLD_FUZZ)
  return()
endif()
# Prefer an active conda environment, and then the interpreter that can run the tests.
if(DEFINED ENV{CONDA_PREFIX})
  set(python_modules cloudpickle)
  find_program(Python_EXECUTABLE python3 PATHS $ENV{CONDA_PREFIX}/bin NO_DEFAULT_PATH
    VALIDATOR validate_python)
endif()
foreach(python_modules "cloudpickle, numpy, h5py, pytest" "cloudpickle, numpy" cloudpickle)
  find_program(Python_EXECUTABLE python3 VALIDATOR validate_python)
endforeach()
if(Python_EXECUTABLE)
  find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
  message(STATUS "No Python 3.11 or later has its headers and cloudpickle: no Python package")
  return()
endif()

set(python_source_dir ${PROJECT_SOURCE_DIR}/src/python)
set(python_build_dir ${PROJECT_BINARY_DIR}/python)

file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS ${python_source_dir}/extension/*.c)
Python_add_library(keyfold_extension MODULE WITH_SOABI ${extension_sources})
add_dependencies(python_package keyfold_extension)
target_include_directories(keyfold_extension PRIVATE ${python_source_dir}/extension)
# The interpreter may have loaded the system's libcrypto, with which the newer libssl that
# parquet.cmake adds would fail to load. The system's libssl works with either libcrypto, and a
# DT_RUNPATH, unlike a DT_RPATH, does not redirect HDF5's dependencies to the newer one.
list(TRANSFORM keyfold_libraries REPLACE ",-l:libssl.so.3," ","
  OUTPUT_VARIABLE extension_libraries)
target_link_libraries(keyfold_extension
  PRIVATE $<COMPILE_ONLY:keyfold_static> $<TARGET_FILE:keyfold_static> ${extension_libraries}
  ${MPI_C_LIBRARIES} stdc++ m)
add_dependencies(keyfold_extension keyfold_static)
target_link_options(keyfold_extension PRIVATE LINKER:--exclude-libs,ALL,--enable-new-dtags)
set_target_properties(keyfold_extension PROPERTIES OUTPUT_NAME _native
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${python_build_dir}/keyfold)
set_property(TARGET keyfold_extension APPEND PROPERTY INSTALL_RPATH $ORIGIN/../..) # for Parquet

# The extension finds the Parquet module through its run path. A wheel has its own copy.
add_dependencies(python_package parquet_module)
file(RELATIVE_PATH parquet_dir_from_extension
  ${CMAKE_INSTALL_PREFIX}/${KEYFOLD_PYTHON_INSTALL_DIR}/keyfold ${CMAKE_INSTALL_FULL_LIBDIR}/keyfold)
set_property(TARGET keyfold_extension APPEND PROPERTY BUILD_RPATH ${PROJECT_BINARY_DIR})
set_property(TARGET keyfold_extension APPEND
  PROPERTY INSTALL_RPATH $ORIGIN/${parquet_dir_from_extension})

# `import keyfold` has a function or a method for each step in the registry.
set(generated_modules
  ${python_build_dir}/keyfold/_functions.py ${python_build_dir}/keyfold/_methods.py)
add_custom_command(OUTPUT ${generated_modules}
  COMMAND Python::Interpreter ${python_source_dir}/generate_steps.py ${python_build_dir}/keyfold
  DEPENDS keyfold_extension ${python_source_dir}/generate_steps.py)
add_custom_target(python_steps ALL DEPENDS ${generated_modules})
add_dependencies(python_package python_steps)

# The build tree has the installed layout, with symbolic links to the sources.
file(GLOB package_entries CONFIGURE_DEPENDS RELATIVE ${python_source_dir}
  ${python_source_dir}/keyfold/*)
list(FILTER package_entries EXCLUDE REGEX __pycache__)
file(MAKE_DIRECTORY ${python_build_dir}/keyfold)
foreach(entry IN LISTS package_entries)
  file(CREATE_LINK ${python_source_dir}/${entry} ${python_build_dir}/${entry} SYMBOLIC)
endforeach()

# Not a version manager's shim, which is slow and may later choose another interpreter.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.executable)"
  OUTPUT_VARIABLE python_interpreter OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# `package_parent` is relative to the launcher, so that the prefix can be moved.
function(configure_launcher output package_parent)
  configure_file(${python_source_dir}/keyfold-submit.in ${output} @ONLY)
endfunction()

configure_launcher(keyfold-submit python)
file(RELATIVE_PATH installed_package_parent
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX}/${KEYFOLD_PYTHON_INSTALL_DIR})
configure_launcher(install/keyfold-submit ${installed_package_parent})

install(PROGRAMS ${PROJECT_BINARY_DIR}/install/keyfold-submit TYPE BIN)
set(package_destination DESTINATION ${KEYFOLD_PYTHON_INSTALL_DIR}/keyfold COMPONENT python)
install(TARGETS keyfold_extension ${package_destination})
install(FILES ${generated_modules} ${package_destination})
install(DIRECTORY ${python_source_dir}/keyfold/ ${package_destination} PATTERN __pycache__ EXCLUDE)
if(SKBUILD AND TARGET keyfold_parquet)
  install(TARGETS keyfold_parquet ${package_destination})
endif()

# Users may be unable to write bytecode to the prefix, and compiling it would slow every start.
install(CODE "execute_process(COMMAND \"${python_interpreter}\" -m compileall -q
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${KEYFOLD_PYTHON_INSTALL_DIR}/keyfold\")")
