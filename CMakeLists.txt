cmake_minimum_required(VERSION 4.4)
project(keyfold VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Spark's pair RDDs on MPI and HDF5")

option(KEYFOLD_TESTS "Build the tests, if Check is installed" ${PROJECT_IS_TOP_LEVEL})
option(KEYFOLD_WERROR "Treat warnings as errors" OFF)
option(KEYFOLD_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(KEYFOLD_FUZZ "Build the fuzzers, with clang; implies KEYFOLD_SANITIZE" OFF)
option(KEYFOLD_SMPI "Build only keyfold-smpi, the command on a cluster that SimGrid simulates" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()

include(GNUInstallDirs)
include(.cmake/flags.cmake)
include(.cmake/dependencies.cmake)
include(.cmake/parquet.cmake)

# The library is compiled once, for both its forms.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM sources ${command_sources} "")
list(FILTER sources EXCLUDE REGEX "/src/python/extension/")
list(FILTER sources EXCLUDE REGEX "/src/formats/parquet/module/")
list(FILTER sources EXCLUDE REGEX "/src/smpi/[^/]*$")

add_library(keyfold_internals INTERFACE)
target_include_directories(keyfold_internals INTERFACE include src)
target_include_directories(keyfold_internals SYSTEM INTERFACE ${keyfold_includes})
target_compile_definitions(keyfold_internals
  INTERFACE _GNU_SOURCE H5_USE_110_API KF_VERSION="${PROJECT_VERSION}")
target_link_libraries(keyfold_internals INTERFACE MPI::MPI_C)

add_library(keyfold_objects OBJECT ${sources})
target_link_libraries(keyfold_objects PRIVATE keyfold_internals)
target_include_directories(keyfold_objects SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_compile_options(keyfold_objects PRIVATE -fno-semantic-interposition)
set_target_properties(keyfold_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)

add_library(keyfold_static STATIC $<TARGET_OBJECTS:keyfold_objects>)
add_library(keyfold_shared SHARED $<TARGET_OBJECTS:keyfold_objects>)
foreach(library keyfold_static keyfold_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME keyfold)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_include_directories(${library} SYSTEM PUBLIC ${MPI_C_INCLUDE_DIRS})
  target_compile_definitions(${library} PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(${library} PUBLIC ${MPI_C_LIBRARIES} PRIVATE ${keyfold_libraries})
  add_dependencies(${library} parquet_module)
endforeach()
keyfold_add_parquet_run_paths()
target_link_libraries(keyfold_static PRIVATE stdc++)
set_target_properties(keyfold_static PROPERTIES EXPORT_NAME static)
add_library(keyfold::static ALIAS keyfold_static)
add_library(keyfold::keyfold ALIAS keyfold_shared)
target_link_options(keyfold_shared
  PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/.cmake/exports.map)
set_target_properties(keyfold_shared PROPERTIES EXPORT_NAME keyfold
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Programs see the public headers alone, and link statically so that they start quickly.
function(keyfold_program name)
  add_executable(${name} ${ARGN} ${leak_check})
  target_link_libraries(${name} PRIVATE keyfold_static m)
endfunction()

# All of the command but main() is a library, which the tests link too.
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(keyfold_command STATIC ${command_sources})
target_compile_definitions(keyfold_command PUBLIC _GNU_SOURCE)
target_include_directories(keyfold_command PUBLIC src)
target_include_directories(keyfold_command SYSTEM PRIVATE ${KEYFOLD_OTHERS_INCLUDE_DIRS})
target_link_libraries(keyfold_command PUBLIC keyfold_static m)
if(KEYFOLD_SMPI)
  set_target_properties(keyfold_shared PROPERTIES EXCLUDE_FROM_ALL ON)
  include(.cmake/smpi.cmake)
  return()
endif()
keyfold_program(keyfold src/cli/main.c)
target_link_libraries(keyfold PRIVATE keyfold_command)

if(PROJECT_IS_TOP_LEVEL)
  file(GLOB jobs CONFIGURE_DEPENDS jobs/*.c)
  foreach(source IN LISTS jobs)
    cmake_path(GET source STEM job)
    keyfold_program(${job} ${source})
  endforeach()
endif()

include(.cmake/python.cmake)

if(TARGET keyfold)
  include(.cmake/install.cmake)
endif()

if(KEYFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
