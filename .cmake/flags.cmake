# How everything in this tree is compiled. There is no -march: login and compute nodes differ.

foreach(language C CXX)
  set(id ${CMAKE_${language}_COMPILER_ID})
  set(version ${CMAKE_${language}_COMPILER_VERSION})
  if((id STREQUAL GNU AND version VERSION_LESS 16) OR
     (id STREQUAL Clang AND version VERSION_LESS 22))
    message(FATAL_ERROR
      "keyfold needs GCC 16 or Clang 22, and ${CMAKE_${language}_COMPILER} is version ${version}. "
      "Set CC and CXX to newer ones, or use environment.yml; then remove ${CMAKE_BINARY_DIR}.")
  endif()
endforeach()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # so that no module need be loaded to run it
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON) # or the path ends in a colon: the current directory

# Fused multiply-adds would make the last bits of a result depend on the processor.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wshadow -ffp-contract=off)
add_compile_options(-fno-math-errno) # lets sqrt vectorise
add_link_options(LINKER:--as-needed)

# Inside a project that chose no build type, keyfold is still optimised.
add_compile_options($<$<CONFIG:>:-O3>)

if(KEYFOLD_WERROR)
  add_compile_options(-Werror)
endif()

set(leak_check "")
if(KEYFOLD_SANITIZE OR KEYFOLD_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
  set(leak_check ${PROJECT_SOURCE_DIR}/tests/sanitize/leaks.c)
endif()

if(KEYFOLD_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "KEYFOLD_FUZZ needs libFuzzer: configure with CC=clang-22 CXX=clang++-22.")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Lets several checkouts share ccache's results.
if(CMAKE_C_COMPILER_LAUNCHER STREQUAL ccache)
  set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ccache)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
endif()
