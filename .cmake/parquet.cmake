# The module that reads and writes Parquet, if Apache Arrow's libparquet is installed. The library
# loads it on first use, through the run path. Include this before any target is defined.

option(KEYFOLD_PARQUET "Build the Parquet module, if libparquet is installed" ON)
set(parquet_install_dir ${CMAKE_INSTALL_LIBDIR}/keyfold)
add_custom_target(parquet_module) # builds nothing if there is no libparquet

# For the programs that users link with either library.
function(keyfold_add_parquet_run_paths)
  set_property(TARGET keyfold_shared APPEND PROPERTY INSTALL_RPATH $ORIGIN/keyfold)
  target_link_options(keyfold_static
    INTERFACE $<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${parquet_install_dir}>)
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_link_options(keyfold_static
      INTERFACE $<BUILD_INTERFACE:LINKER:-rpath,${PROJECT_BINARY_DIR}>)
  endif()
endfunction()

if(NOT KEYFOLD_PARQUET OR KEYFOLD_SMPI)
  return()
endif()

# ./run installs conda-forge's libparquet here if the system has none.
set(parquet_cache_prefix "$ENV{HOME}/.cache/keyfold/parquet-25")
if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(parquet_cache_prefix "$ENV{XDG_CACHE_HOME}/keyfold/parquet-25")
endif()
find_path(KEYFOLD_PARQUET_INCLUDE_DIR parquet/parquet_version.h PATHS ${parquet_cache_prefix}/include)
find_library(KEYFOLD_PARQUET_LIBRARY parquet PATHS ${parquet_cache_prefix}/lib)
set(parquet_version 0)
if(EXISTS "${KEYFOLD_PARQUET_LIBRARY}" AND EXISTS "${KEYFOLD_PARQUET_INCLUDE_DIR}")
  file(STRINGS ${KEYFOLD_PARQUET_INCLUDE_DIR}/parquet/parquet_version.h parquet_version
    REGEX "define PARQUET_VERSION_MAJOR")
  string(REGEX MATCH "[0-9]+" parquet_version "${parquet_version}")
endif()
if(parquet_version LESS 24)
  unset(KEYFOLD_PARQUET_INCLUDE_DIR CACHE)
  unset(KEYFOLD_PARQUET_LIBRARY CACHE)
  message(WARNING "libparquet 24 or later was not found, so keyfold will not read or write "
    "Parquet. See docs/install.md, or set -DKEYFOLD_PARQUET=OFF.")
  return()
endif()
cmake_path(GET KEYFOLD_PARQUET_LIBRARY PARENT_PATH parquet_library_dir)
find_library(arrow_library arrow PATHS ${parquet_library_dir} NO_DEFAULT_PATH NO_CACHE REQUIRED)

# A process has one libssl.so.3. If libparquet's prefix brings its own, it needs that one, and HDF5
# would load the system's older one at start-up. So programs link the prefix's, through a directory
# that has nothing else: the prefix's other libraries must not replace the system's. A user who
# cannot read the prefix gets the system's OpenSSL, and everything but Parquet.
cmake_path(GET KEYFOLD_HDF5_LIBRARY PARENT_PATH hdf5_library_dir)
if(EXISTS ${parquet_library_dir}/libssl.so.3 AND NOT parquet_library_dir STREQUAL hdf5_library_dir
   AND NOT parquet_library_dir IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  set(openssl_dir ${parquet_library_dir}/keyfold-openssl)
  foreach(name libssl.so.3 libcrypto.so.3)
    if(NOT EXISTS ${openssl_dir}/${name})
      file(MAKE_DIRECTORY ${openssl_dir})
      file(CREATE_LINK ../${name} ${openssl_dir}/${name} SYMBOLIC)
    endif()
  endforeach()
  string(JOIN "," openssl_flags -Wl --push-state --no-as-needed -L${openssl_dir} -l:libssl.so.3
    -l:libcrypto.so.3 --pop-state -rpath ${openssl_dir})
  list(APPEND keyfold_libraries ${openssl_flags})
endif()

file(GLOB parquet_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/formats/parquet/module/*.cpp)
add_library(keyfold_parquet MODULE ${parquet_sources})
add_dependencies(parquet_module keyfold_parquet)
target_include_directories(keyfold_parquet PRIVATE include src)
target_include_directories(keyfold_parquet SYSTEM PRIVATE ${KEYFOLD_PARQUET_INCLUDE_DIR})
target_compile_definitions(keyfold_parquet PRIVATE KF_VERSION="${PROJECT_VERSION}")
target_link_libraries(keyfold_parquet PRIVATE ${KEYFOLD_PARQUET_LIBRARY} ${arrow_library})
target_link_options(keyfold_parquet
  PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/.cmake/exports.map)
set_target_properties(keyfold_parquet PROPERTIES OUTPUT_NAME keyfold_parquet-${PROJECT_VERSION}
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS keyfold_parquet DESTINATION ${parquet_install_dir})

# The module is beside the programs in the build tree, and in parquet_install_dir once installed.
file(RELATIVE_PATH parquet_dir_from_programs
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/keyfold)
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/${parquet_dir_from_programs})
if(KEYFOLD_SANITIZE OR KEYFOLD_FUZZ)
  add_link_options(LINKER:--disable-new-dtags) # ASan's dlopen() ignores its caller's DT_RUNPATH
endif()
