cmake_minimum_required(VERSION 4.4)
project(herdgate VERSION 0.1.0 DESCRIPTION "A caching reverse proxy that stops cache stampedes" LANGUAGES CXX)

# Clang builds only the fuzzer, because GCC has no libFuzzer.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
   AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  message(FATAL_ERROR "herdgate requires GCC 16 or later (Clang 22 for the fuzzer), but ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Delete ${PROJECT_BINARY_DIR}, then set "
                      "CXX to a newer compiler or use scripts/run, which installs one.")
endif()

string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Release is_release)
option(HERDGATE_TESTS "Build the tests" ON)
option(HERDGATE_STATIC_CXX "Link libstdc++ and the C++ libraries into the binary" ${is_release})
set(HERDGATE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -DNDEBUG -fno-plt")

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
if(HERDGATE_SANITIZE)
  add_compile_options(-fsanitize=${HERDGATE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  # Asio has fences that ThreadSanitizer cannot see. Nothing that it checks here depends on them.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${HERDGATE_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
add_subdirectory(src)
include(cmake/package.cmake)
if(HERDGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
