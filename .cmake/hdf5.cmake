# Finds HDF5, and rejects one that would fail only at link time or at run time.

include(CheckSymbolExists)

function(keyfold_reject_hdf5 reason)
  message(SEND_ERROR "${reason}\n"
    "keyfold needs a parallel HDF5, built for the MPI of ${MPI_C_COMPILER}. Install "
    "libhdf5-openmpi-dev, load a parallel HDF5 module, or use environment.yml. "
    "To choose among several, pass -DHDF5_ROOT=PREFIX.")
  unset(KEYFOLD_HDF5_INCLUDE_DIR CACHE)
  unset(KEYFOLD_HDF5_LIBRARY CACHE)
  message(FATAL_ERROR "No usable HDF5")
endfunction()

function(keyfold_find_hdf5)
  # Debian keeps each variant in its own directory.
  set(search_options HINTS ${HDF5_ROOT} $ENV{HDF5_ROOT} $ENV{HDF5_DIR} PATH_SUFFIXES)
  set(variants hdf5/openmpi hdf5/mpich hdf5/serial)
  find_path(KEYFOLD_HDF5_INCLUDE_DIR H5pubconf.h ${search_options} include ${variants})
  find_library(KEYFOLD_HDF5_LIBRARY NAMES hdf5_openmpi hdf5 NAMES_PER_DIR
    ${search_options} lib lib64 ${variants})
  if(NOT KEYFOLD_HDF5_INCLUDE_DIR OR NOT KEYFOLD_HDF5_LIBRARY)
    keyfold_reject_hdf5("HDF5 was not found.")
  endif()

  file(STRINGS ${KEYFOLD_HDF5_INCLUDE_DIR}/H5pubconf.h parallel REGEX "^#define H5_HAVE_PARALLEL ")
  file(STRINGS ${KEYFOLD_HDF5_LIBRARY} symbols REGEX "^(MPI_File_open|ompi_mpi_byte)$")
  if(NOT parallel OR NOT MPI_File_open IN_LIST symbols)
    keyfold_reject_hdf5(
      "The HDF5 in ${KEYFOLD_HDF5_LIBRARY} and ${KEYFOLD_HDF5_INCLUDE_DIR} is serial.")
  endif()

  # Open MPI's handles are the addresses of symbols, where other MPIs' are numbers.
  set(CMAKE_REQUIRED_INCLUDES ${MPI_C_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(OPEN_MPI mpi.h KEYFOLD_OPEN_MPI)
  if((KEYFOLD_OPEN_MPI AND NOT ompi_mpi_byte IN_LIST symbols) OR
     (NOT KEYFOLD_OPEN_MPI AND ompi_mpi_byte IN_LIST symbols))
    keyfold_reject_hdf5("The HDF5 in ${KEYFOLD_HDF5_LIBRARY} was built for another MPI.")
  endif()
  message(STATUS "Found parallel HDF5: ${KEYFOLD_HDF5_LIBRARY}")
endfunction()

keyfold_find_hdf5()
