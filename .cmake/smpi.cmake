# With KEYFOLD_SMPI, the only programs: keyfold-smpi, which is the command on a simulated cluster,
# and the bare all-to-all that the benchmarks compare it with.

set_source_files_properties(src/base/memory.c PROPERTIES COMPILE_DEFINITIONS KF_MALLOC_ONLY)

add_library(keyfold_simulation OBJECT
  src/smpi/simulation.cpp src/smpi/cpu_clock.cpp
  src/smpi/blocking_calls.cpp src/smpi/flow_collectives.cpp)
target_link_libraries(keyfold_simulation PUBLIC keyfold_internals)
target_link_options(keyfold_simulation INTERFACE LINKER:--wrap=main)

set(overrides_source src/smpi/engine_overrides.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${overrides_source})
file(STRINGS ${overrides_source} overrides REGEX "^OVERRIDE\\(")
string(REGEX MATCHALL "\\([a-z_]+\\)" overrides "${overrides}")
list(TRANSFORM overrides REPLACE "\\((.*)\\)" "LINKER:--wrap=\\1")

add_executable(keyfold-smpi src/cli/main.c src/smpi/block_cache.c ${overrides_source})
target_link_libraries(keyfold-smpi PRIVATE keyfold_simulation keyfold_command)
target_link_options(keyfold-smpi PRIVATE ${overrides} LINKER:--wrap=malloc,--wrap=free)
install(TARGETS keyfold-smpi)

add_executable(bench.alltoallv tests/bench/alltoallv.c)
target_link_libraries(bench.alltoallv PRIVATE keyfold_simulation)
