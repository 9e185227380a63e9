# Finds the libraries. They are kept as plain paths, so that a program built against an installed
# keyfold gets the very MPI that keyfold was built with.

# mpicc names conda's own compiler, which need not be installed.
if(NOT DEFINED ENV{OMPI_CC})
  set(ENV{OMPI_CC} ${CMAKE_C_COMPILER})
endif()
set(CMAKE_PREFIX_PATH ${CMAKE_PREFIX_PATH} $ENV{CONDA_PREFIX})

find_package(PkgConfig REQUIRED)
pkg_check_modules(KEYFOLD_OTHERS REQUIRED
  libxxhash libpcre2-8 libutf8proc libisal libdeflate libzstd jansson simdjson)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
if(KEYFOLD_SMPI)
  # A parallel HDF5 would load a second MPI library.
  pkg_check_modules(KEYFOLD_HDF5 REQUIRED hdf5-serial)
  set(KEYFOLD_HDF5_INCLUDE_DIR ${KEYFOLD_HDF5_INCLUDE_DIRS})
  set(KEYFOLD_HDF5_LIBRARY ${KEYFOLD_HDF5_LINK_LIBRARIES})
  find_path(MPI_C_INCLUDE_DIRS smpi.h PATH_SUFFIXES smpi REQUIRED)
  find_library(MPI_C_LIBRARIES simgrid REQUIRED)
  add_library(MPI::MPI_C INTERFACE IMPORTED)
  target_include_directories(MPI::MPI_C INTERFACE ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(MPI::MPI_C INTERFACE ${MPI_C_LIBRARIES})
else()
  find_package(MPI 3 REQUIRED COMPONENTS C)
  include(${CMAKE_CURRENT_LIST_DIR}/hdf5.cmake)
endif()

set(keyfold_includes ${KEYFOLD_HDF5_INCLUDE_DIR} ${KEYFOLD_OTHERS_INCLUDE_DIRS})
set(keyfold_libraries ${KEYFOLD_HDF5_LIBRARY} ${KEYFOLD_OTHERS_LINK_LIBRARIES} ${CMAKE_DL_LIBS} m)

# glibc has iconv, but a prefix with GNU libiconv, as conda's is, shadows its header.
find_library(KEYFOLD_ICONV_LIBRARY iconv)
if(KEYFOLD_ICONV_LIBRARY)
  list(APPEND keyfold_libraries ${KEYFOLD_ICONV_LIBRARY})
endif()
