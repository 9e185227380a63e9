# A user's project. The tests choose its language, and where keyfold comes from.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES ${LANGUAGE})

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(keyfold GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(keyfold)
else()
  find_package(keyfold 0.1 REQUIRED)
endif()

set_source_files_properties(consumer.c PROPERTIES LANGUAGE ${LANGUAGE})
add_executable(consumer consumer.c)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(consumer PRIVATE ${LIBRARY})
