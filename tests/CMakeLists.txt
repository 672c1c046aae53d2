find_package(doctest CONFIG REQUIRED)

# Tests wait on sockets, so optimising them would only make the build slower.
add_compile_options(-O0)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)

add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(test_main PUBLIC doctest::doctest Threads::Threads)

# One CTest test for each source file, so that `ctest -j` runs them in parallel.
function(herdgate_tests target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH directory)
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    string(REGEX REPLACE "(_test)?\\.cpp$" "" name ${path})
    add_test(NAME ${name} COMMAND ${target} --source-file=*/${path})
    set_tests_properties(${name} PROPERTIES TIMEOUT 180 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
  endforeach()
endfunction()

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
herdgate_tests(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE test_main herdgate_app)
target_compile_definitions(unit_tests PRIVATE HERDGATE_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")

# Preloaded into herdgate, so they must not depend on any sanitizer runtime.
foreach(shim hold_shim resolver_shim stall_shim)
  add_library(${shim} MODULE support/preload/${shim}.cpp)
  set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_compile_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_libraries(${shim} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

file(GLOB harness_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER harness_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(test_harness STATIC ${harness_sources})
target_link_libraries(test_harness PUBLIC test_main PRIVATE OpenSSL::SSL)

# These link no product code. They run $HERDGATE_BINARY, or else the herdgate beside them.
file(GLOB scenario_sources CONFIGURE_DEPENDS scenario/*.cpp)
herdgate_tests(scenario_tests ${scenario_sources})
target_link_libraries(scenario_tests PRIVATE test_harness)
add_dependencies(scenario_tests hold_shim resolver_shim)

if(is_release AND HERDGATE_STATIC_CXX)
  add_test(NAME packaging/binary COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/check-binary $<TARGET_FILE:herdgate>)
endif()

add_subdirectory(sim)
add_subdirectory(fuzz)
